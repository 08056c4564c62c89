/* The protocol of an act on a device. */
#include "graphs/backends/acting.h"

#include "graphs/backends/bus.h"

static bool is_set(const uint32_t *word) {
    return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}

void nt_acting_mark(nt_acting *acting, unsigned slot) {
    if (!acting->marked[slot])
        nt_output_words_mark(&acting->output_words, nt_frames_at(&acting->frames, slot).outputs);
    acting->marked[slot] = true;
}

static bool launch(nt_acting *acting, unsigned slot, bool armed, nt_failure *failure) {
    __atomic_store_n(acting->done[slot][armed], 0, __ATOMIC_RELEASE);
    return acting->device->launch(acting->device, slot, armed, failure);
}

typedef struct answer {
    const uint32_t *done;
    const uint32_t *gave_up;      /* or NULL */
    const nt_output_words *words; /* NULL if their markers cannot be trusted */
    const char *outputs;
    nt_arrival arrival;
} answer;

static bool has_come(void *context) {
    answer *a = context;
    return (a->words && nt_output_words_arrived(a->words, a->outputs, &a->arrival)) ||
           is_set(a->done) || (a->gave_up && is_set(a->gave_up));
}

static bool await(nt_acting *acting, answer a, nt_failure *failure) {
    return acting->device->await(acting->device, has_come, &a, failure);
}

bool nt_acting_arm(nt_acting *acting, unsigned slot, nt_failure *failure) {
    if (acting->armed)
        return true;
    nt_acting_mark(acting, slot);
    uint32_t *words = (uint32_t *)(acting->mailbox + 1);
    for (size_t i = 0;
         acting->input_bytes <= NT_WATCHED_BYTES && i < acting->input_bytes / sizeof *words; ++i)
        words[i] = NT_NOT_ARRIVED;
    __atomic_store_n(&acting->mailbox->bell, NT_BELL_QUIET, __ATOMIC_RELEASE);
    __atomic_store_n(acting->gave_up, 0, __ATOMIC_RELEASE);
    acting->armed_slot = slot;
    acting->armed = launch(acting, slot, true, failure);
    return acting->armed;
}

bool nt_acting_disarm(nt_acting *acting, nt_failure *failure) {
    if (!acting->armed)
        return true;
    ++*(is_set(acting->gave_up) ? &acting->counts->give_ups : &acting->counts->disarms);
    __atomic_store_n(&acting->mailbox->bell, NT_BELL_CALLED_OFF, __ATOMIC_RELEASE);
    acting->armed = acting->marked[acting->armed_slot] = false;
    return await(acting, (answer){.done = acting->done[acting->armed_slot][true]}, failure);
}

static void post(const nt_acting *acting, const char *inputs) {
    nt_bus_post(acting->mailbox + 1, inputs, acting->input_bytes);
    __atomic_store_n(&acting->mailbox->bell, NT_BELL_RUNG, __ATOMIC_RELEASE);
}

bool nt_acting_start(nt_acting *acting, unsigned slot, nt_failure *failure) {
    nt_acting_mark(acting, slot);
    acting->marked[slot] = false;
    if (!acting->armed)
        return launch(acting, slot, false, failure);
    post(acting, nt_frames_at(&acting->frames, slot).inputs);
    return true;
}

/* A give-up is reported before any output of that attempt, so it is looked for after them. */
bool nt_acting_await(nt_acting *acting, unsigned slot, nt_failure *failure) {
    const bool armed = acting->armed;
    acting->armed = false;
    answer first = {acting->done[slot][armed],
                    armed ? acting->gave_up : NULL,
                    &acting->output_words,
                    nt_frames_at(&acting->frames, slot).outputs,
                    {0, 0}};
    if (!await(acting, first, failure))
        return false;
    if (!armed)
        return true;
    if (!is_set(acting->gave_up)) {
        ++acting->counts->answers;
        return true;
    }
    ++acting->counts->give_ups;
    ++acting->counts->second_attempts;
    return launch(acting, slot, false, failure) &&
           await(acting, (answer){.done = acting->done[slot][false]}, failure);
}
