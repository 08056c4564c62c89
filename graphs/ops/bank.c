/* Checks that a bank's features can be dealt out to its members. */
#include "graphs/ops/bank.h"

uint32_t nt_bank_members(const nt_value *per_channel, const nt_signal *x, const nt_signal *labels,
                         nt_failure *failure) {
    if (!per_channel->integer)
        return 1;
    if (x->size % labels->size)
        return nt_fail_model(failure, &per_channel->place,
                             "'%s' has %u channels, which is no multiple of the %u of '%s'",
                             nt_signal_short_name(x), x->size, labels->size,
                             nt_signal_short_name(labels));
    return nt_signals_check_order(x, labels, &per_channel->place, failure) ? labels->size : 0;
}
