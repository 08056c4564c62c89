/* Records a network's spikes. */
#include "tests/support/spike_log.h"

static int compare_spikes(const void *a, const void *b) {
    const logged_spike *x = a;
    const logged_spike *y = b;
    return x->step != y->step ? (x->step > y->step) - (x->step < y->step)
                              : (x->neuron > y->neuron) - (x->neuron < y->neuron);
}

void log_spikes(spike_log *log, nt_engine *engine, const char *node) {
    const nt_port port = nt_spikes(engine, node);
    size_t count = 0;
    check(engine, nt_read_spike_times(engine, port, NULL, NULL, 0, &count));
    if (!count)
        return;
    if (log->count + count > log->capacity) {
        log->capacity = 2 * (log->count + count);
        logged_spike *grown = scratch(log->capacity, sizeof *grown);
        if (log->count)
            memcpy(grown, log->spikes, log->count * sizeof *grown);
        log->spikes = grown;
    }
    uint32_t *listed = test_malloc(2 * count * sizeof *listed);
    check(engine, nt_read_spike_times(engine, port, listed, listed + count, count, &count));
    const uint64_t first = (nt_tick(engine) - 1) * nt_max_size(nt_port_at(engine, port)->steps, 1);
    for (size_t i = 0; i < count; ++i)
        log->spikes[log->count + i] =
            (logged_spike){listed[i], (uint32_t)first + listed[count + i]};
    qsort(log->spikes + log->count, count, sizeof *log->spikes, compare_spikes);
    log->count += count;
    test_free(listed);
}

spike_log run_logged(nt_engine *engine, const char *node, int ticks) {
    spike_log log = {0};
    for (int tick = 0; tick < ticks; ++tick) {
        step(engine, 1);
        log_spikes(&log, engine, node);
    }
    return log;
}

const char *spike_text(const spike_log *log) {
    const char *text = "";
    for (size_t i = 0; i < log->count; ++i)
        text = text_of("%s %u@%u", text, log->spikes[i].neuron, log->spikes[i].step);
    return text;
}

void assert_same_spikes(const spike_log *a, const spike_log *b) {
    for (size_t i = 0; i < nt_min_size(a->count, b->count); ++i) {
        if (compare_spikes(&a->spikes[i], &b->spikes[i]))
            fail_msg("spike %zu is %u@%u in one run, and %u@%u in the other", i,
                     a->spikes[i].neuron, a->spikes[i].step, b->spikes[i].neuron,
                     b->spikes[i].step);
    }
    assert_int_equal(a->count, b->count);
}
