/* The control thread polls for the end of a change, since waking it would cost the ticking thread a
 * system call. */
#include "runtime/engine/handover.h"

#include "kernels/support/processor.h"
#include "runtime/system/nap.h"

#define SHORTEST_NAP_NS (100 * NT_MICROSECOND_NS)
#define LONGEST_NAP_NS (5 * NT_MILLISECOND_NS)

void nt_handover_await(nt_handover *handover, nt_change *change) {
    atomic_store_explicit(&handover->offered, change, memory_order_release);
    for (int64_t nap_ns = SHORTEST_NAP_NS; nt_handover_offered(handover);
         nap_ns += nap_ns < LONGEST_NAP_NS ? nap_ns / 8 : 0)
        nt_nap(nap_ns);
}
