/* What the reader and the writer of safetensors files agree on. */
#ifndef NT_RUNTIME_FORMATS_SAFETENSORS_HEADER_H
#define NT_RUNTIME_FORMATS_SAFETENSORS_HEADER_H

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "tensors are stored as they are in memory");

#define NT_METADATA_KEY "__metadata__"
#define NT_CHECKSUM_KEY "neurotick.crc32"
#define NT_NO_CHECKSUM "00000000"
#define NT_CHECKSUM_DIGITS (sizeof NT_NO_CHECKSUM - 1)

/* Indexed by nt_element; NULL for one that files do not hold. */
extern const char *const nt_dtype_names[];

/* Where its digits are among the first `length` bytes of a file, or NULL. */
static inline char *nt_find_checksum(char *bytes, size_t length) {
    static const char lead[] = "\"" NT_CHECKSUM_KEY "\":\"";
    char *at = length > NT_CHECKSUM_DIGITS
                   ? memmem(bytes, length - NT_CHECKSUM_DIGITS, lead, sizeof lead - 1)
                   : NULL;
    return at ? at + sizeof lead - 1 : NULL;
}

#endif
