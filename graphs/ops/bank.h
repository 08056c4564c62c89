/* What `rls` and `forecast` share as banks, which have a learner for each channel of their labels.
 */
#ifndef NT_GRAPHS_OPS_BANK_H
#define NT_GRAPHS_OPS_BANK_H

#include "graphs/plan/declare.h"

#define NT_PER_CHANNEL_KEY(config)                                                                 \
    {                                                                                              \
        NT_KEY(config, per_channel, NT_KEY_FLAG),                                                  \
            .default_text = "false",                                                               \
            .help = "A learner of its own for each channel of `target`. `from` is then one or "    \
                    "more signals "                                                                \
                    "of that size side by side, and each learner sees its own channel of each."    \
    }

/* The number of learners, which is 1 unless `per_channel` is set; or 0 with a failure. */
uint32_t nt_bank_members(const nt_value *per_channel, const nt_signal *x, const nt_signal *labels,
                         nt_failure *failure);

#endif
