/* Follows the time of a cold act, and turns it into an earlier waking. */
#include "runtime/engine/warming.h"

#include "kernels/support/processor.h"

/* In this time a core reads about 10 MB from memory, which is more than it can keep near. */
#define LONGEST_COLD_NS NT_MILLISECOND_NS

/* With a lead of twice the cold time, warming takes a tenth of the core at most. */
#define COLD_ACTS_PER_PERIOD 20

/* The estimate rises quickly and falls slowly. One act that was preempted at most doubles it. */
void nt_warming_note(nt_warming *warming, int64_t duration_ns) {
    const int64_t before = warming->cold_ns;
    if (duration_ns < before)
        warming->cold_ns -= (before - duration_ns) / 8;
    else if (before && duration_ns > 2 * before)
        warming->cold_ns = 2 * before;
    else
        warming->cold_ns = duration_ns;
}

int64_t nt_warming_lead_ns(const nt_warming *warming, int64_t period_ns) {
    const int64_t cold = warming->cold_ns;
    return cold <= LONGEST_COLD_NS && cold <= period_ns / COLD_ACTS_PER_PERIOD ? 2 * cold : 0;
}

bool nt_warming_fits(const nt_warming *warming, int64_t left_ns) {
    return left_ns >= warming->cold_ns + warming->cold_ns / 2;
}
