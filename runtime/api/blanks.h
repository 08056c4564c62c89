/* Fills the cells that a log leaves blank, where an input had no new sample. A level holds its last
 * value, an event is 0, and a target has no label. A level that has not started, or has stopped, is
 * NaN, so that its guard holds it and keeps it from being learned. */
#ifndef NT_RUNTIME_API_BLANKS_H
#define NT_RUNTIME_API_BLANKS_H

#include <neurotick/neurotick.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A quiet NaN that no text parses to, since a cell with "nan" is a reading that failed. */
#define NT_BLANK_BITS UINT32_C(0x7fcb1a2c)

static inline void nt_set_blank(float *value) {
    const uint32_t bits = NT_BLANK_BITS;
    memcpy(value, &bits, sizeof bits);
}

static inline bool nt_is_blank(const float *value) {
    uint32_t bits = 0;
    memcpy(&bits, value, sizeof bits);
    return bits == NT_BLANK_BITS;
}

/* One input's values, in some rows. */
typedef struct nt_input_rows {
    float *values;
    size_t stride; /* from one row to the next */
    size_t count;
    const uint64_t *ticks; /* rising; or NULL for a row at each tick */
} nt_input_rows;

/* False when out of memory. */
bool nt_fill_blanks(const nt_engine *engine, nt_port input, nt_input_rows rows);

#ifdef __cplusplus
}
#endif

#endif
