/* What the reader and the writer of safetensors files agree on. */
#ifndef NT_RUNTIME_FORMATS_SAFETENSORS_HEADER_H
#define NT_RUNTIME_FORMATS_SAFETENSORS_HEADER_H

#include <string.h>

#include "kernels/support/random.h"
#include "runtime/formats/safetensors.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "tensors are stored as they are in memory");

#define NT_METADATA_KEY "__metadata__"
#define NT_CHECKSUM_KEY "neurotick.crc32"
#define NT_NO_CHECKSUM "00000000"
#define NT_CHECKSUM_DIGITS (sizeof NT_NO_CHECKSUM - 1)

#define NT_START_BYTES (sizeof(uint64_t) + 1)
#define NT_MAX_HEADER_BYTES 100000000 /* the format's own limit */
#define NT_NO_HEADER 0

/* Where the header ends, going by a file's first NT_START_BYTES; or NT_NO_HEADER. */
static inline size_t nt_header_end(const char *start) {
    uint64_t length = 0;
    memcpy(&length, start, sizeof length);
    return length <= NT_MAX_HEADER_BYTES && start[sizeof length] == '{' ? sizeof length + length
                                                                        : NT_NO_HEADER;
}

/* Where its digits are among the first `length` bytes of a file, or NULL. */
static inline char *nt_find_checksum(const char *bytes, size_t length) {
    static const char lead[] = "\"" NT_CHECKSUM_KEY "\":\"";
    char *at = length > NT_CHECKSUM_DIGITS
                   ? memmem(bytes, length - NT_CHECKSUM_DIGITS, lead, sizeof lead - 1)
                   : NULL;
    return at ? at + sizeof lead - 1 : NULL;
}

/* A header with a checksum in it stands for its whole file. */
static inline uint64_t nt_header_digest(const char *header, size_t length, size_t file_bytes) {
    return nt_find_checksum(header, length) ? nt_hash(file_bytes, header, length) | 1
                                            : NT_NO_DIGEST;
}

/* The last step of nt_safetensors_write. The first piece is the header. */
bool nt_safetensors_replace(const char *path, const nt_extent *pieces, size_t count,
                            nt_lineage *lineage, FILE *report, nt_failure *failure);

#endif
