/* Tells a log, an ONNX file and an edge list apart. */
#ifndef NT_TOOLS_NEUROTICK_INIT_FILE_KIND_H
#define NT_TOOLS_NEUROTICK_INIT_FILE_KIND_H

#include "tools/neurotick/request.h"

typedef enum file_kind {
    FILE_LOG,
    FILE_ONNX,
    FILE_EDGES
} file_kind;

/* By the request's options, or else by what its file holds. Fails if those options disagree, or if
 * the file is of no use to `init`. */
bool find_file_kind(const request *r, file_kind *kind, nt_failure *failure);

#endif
