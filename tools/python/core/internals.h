/* What the binding needs of an engine beyond the public calls. The engine's headers are only C. */
#ifndef NT_TOOLS_PYTHON_CORE_INTERNALS_H
#define NT_TOOLS_PYTHON_CORE_INTERNALS_H

#include <neurotick/neurotick.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What the next act would give as the first output, if `values` were the first input. Neither is
 * guarded, and no op of the model may act in place. The engine stays as it is, and owns the floats
 * until its next call. NULL if `count` is not that input's size, the latest tick is not settled, or
 * the back end is a GPU. */
const float *nt_preview(nt_engine *engine, const float *values, size_t count, size_t *answered);

/* The channels of a node's first source, or 0 if there is no such node or source. */
size_t nt_source_channels(const nt_engine *engine, const char *name);

#ifdef __cplusplus
}
#endif

#endif
