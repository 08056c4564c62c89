/* Reads decimal numbers the same way in every locale. */
#ifndef NT_RUNTIME_FORMATS_NUMBER_H
#define NT_RUNTIME_FORMATS_NUMBER_H

#include "kernels/support/portable.h"

/* The whole of `text` must be the number. "nan" and "inf" count, so callers that need a finite
 * value check for one. */
bool nt_parse_number(const char *text, double *value);

/* The same for a whole number of at most 2^53, which may be spelled as 1e6 or 3.0. */
bool nt_parse_integer(const char *text, int64_t *value);

/* A number and a unit, of at most 2^60 ns. The number can be a fraction, as in 1/60s. The unit is
 * ns, us, ms, s, min or h; Hz or kHz, for one cycle at that rate; or ticks, unless `period_ns` is
 * 0. A bare 0 needs none. */
bool nt_parse_duration(const char *text, int64_t period_ns, int64_t *nanoseconds);

#endif
