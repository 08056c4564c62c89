/* How a bank of rls learners, one for each channel, learns from a tick. One task takes a member
 * through the three kernels of fit.h, for each stream in turn. */
#ifndef NT_KERNELS_RLS_BANK_H
#define NT_KERNELS_RLS_BANK_H

#include "kernels/rls/fit.h"

NT_BEGIN_C

typedef struct nt_rls_bank_arguments {
    uint32_t members;
    uint32_t streams;
    uint32_t size; /* of a member's features */
    uint32_t horizon;
    const nt_rls_sample_arguments *samples; /* [members], whose features and labels are in `own` */
    const nt_clock *clock;
    nt_ring features;    /* [streams, size, members] */
    const float *labels; /* these two are [streams, members] */
    const float *sent;
    const float *questions; /* like a row of `features`, or NULL; see nt_rls_asked */
    float *own; /* for each member: [streams, size] features, [streams] labels, [streams] answers */
} nt_rls_bank_arguments;

NT_SHARED size_t nt_rls_bank_own_floats(uint32_t streams, uint32_t size) {
    return (size_t)streams * (size + 2);
}

NT_SHARED void nt_rls_bank_deal(const nt_rls_bank_arguments *a, size_t member) {
    const float *features = nt_ring_row(a->features, a->clock->tick, a->horizon);
    float *own = a->own + member * nt_rls_bank_own_floats(a->streams, a->size);
    const uint32_t count = a->streams * a->size;
    NT_ACROSS(i, 0, count) {
        own[i] = features[(size_t)i * a->members + member];
    }
    NT_ACROSS(i, 0, a->questions ? count : 0) {
        a->samples[member].weighing->asked.features[i] =
            a->questions[(size_t)i * a->members + member];
    }
    NT_ACROSS(stream, 0, a->streams) {
        own[count + stream] = a->labels[(size_t)stream * a->members + member];
        own[count + a->streams + stream] = a->sent[(size_t)stream * a->members + member];
    }
    NT_SYNC_LANES();
}

NT_SHARED size_t nt_rls_bank_tasks(const nt_rls_bank_arguments *a) {
    return a->members;
}

NT_SHARED void nt_rls_bank_task(const nt_rls_bank_arguments *a, size_t member) {
    nt_rls_bank_deal(a, member);
    nt_rls_sample_arguments sample = a->samples[member];
    for (sample.stream = 0; sample.stream < a->streams; ++sample.stream) {
        for (size_t i = 0; i < nt_rls_project_tasks(&sample); ++i)
            nt_rls_project_task(&sample, i);
        if (a->questions) {
            const nt_rls_sample_arguments question =
                nt_rls_question(&sample, &sample.weighing->asked);
            for (size_t i = 0; i < nt_rls_project_tasks(&question); ++i)
                nt_rls_project_task(&question, i);
        }
        NT_SYNC_LANES();
        nt_rls_weigh_task(&sample, 0);
        NT_SYNC_LANES();
        for (size_t i = 0; i < nt_rls_update_tasks(&sample); ++i)
            nt_rls_update_task(&sample, i);
        NT_SYNC_LANES();
    }
}

NT_KERNEL_DECLARE(rls_bank);
NT_SIMD_DECLARE(nt_cpu_function, nt_rls_bank);

NT_END_C

#endif
