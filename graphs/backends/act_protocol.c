/* The protocol of an act on a device. */
#include "graphs/backends/act_protocol.h"

#include "graphs/backends/bus.h"

static bool is_set(const uint32_t *word) {
    return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}

void nt_act_protocol_mark(nt_act_protocol *protocol, unsigned slot) {
    if (!protocol->marked[slot])
        nt_output_words_mark(&protocol->output_words,
                             nt_frames_at(&protocol->frames, slot).outputs);
    protocol->marked[slot] = true;
}

static bool launch(nt_act_protocol *protocol, unsigned slot, bool armed, nt_failure *failure) {
    __atomic_store_n(protocol->done[slot][armed], 0, __ATOMIC_RELEASE);
    return protocol->device->launch(protocol->device, slot, armed, failure);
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

static bool await(nt_act_protocol *protocol, answer a, nt_failure *failure) {
    return protocol->device->await(protocol->device, has_come, &a, failure);
}

bool nt_act_protocol_arm(nt_act_protocol *protocol, unsigned slot, nt_failure *failure) {
    if (protocol->armed)
        return true;
    nt_act_protocol_mark(protocol, slot);
    uint32_t *words = (uint32_t *)(protocol->mailbox + 1);
    for (size_t i = 0;
         protocol->input_bytes <= NT_WATCHED_BYTES && i < protocol->input_bytes / sizeof *words;
         ++i)
        words[i] = NT_NOT_ARRIVED;
    __atomic_store_n(&protocol->mailbox->bell, NT_BELL_QUIET, __ATOMIC_RELEASE);
    __atomic_store_n(protocol->gave_up, 0, __ATOMIC_RELEASE);
    protocol->armed_slot = slot;
    protocol->armed = launch(protocol, slot, true, failure);
    return protocol->armed;
}

bool nt_act_protocol_disarm(nt_act_protocol *protocol, nt_failure *failure) {
    if (!protocol->armed)
        return true;
    ++*(is_set(protocol->gave_up) ? &protocol->counts->give_ups : &protocol->counts->disarms);
    __atomic_store_n(&protocol->mailbox->bell, NT_BELL_CALLED_OFF, __ATOMIC_RELEASE);
    protocol->armed = protocol->marked[protocol->armed_slot] = false;
    return await(protocol, (answer){.done = protocol->done[protocol->armed_slot][true]}, failure);
}

static void post(const nt_act_protocol *protocol, const char *inputs) {
    nt_bus_post(protocol->mailbox + 1, inputs, protocol->input_bytes);
    __atomic_store_n(&protocol->mailbox->bell, NT_BELL_RUNG, __ATOMIC_RELEASE);
}

bool nt_act_protocol_start(nt_act_protocol *protocol, unsigned slot, nt_failure *failure) {
    nt_act_protocol_mark(protocol, slot);
    protocol->marked[slot] = false;
    if (!protocol->armed)
        return launch(protocol, slot, false, failure);
    post(protocol, nt_frames_at(&protocol->frames, slot).inputs);
    return true;
}

/* A give-up is reported before any output of that attempt, so it is looked for after them. */
bool nt_act_protocol_await(nt_act_protocol *protocol, unsigned slot, nt_failure *failure) {
    const bool armed = protocol->armed;
    protocol->armed = false;
    char *outputs = nt_frames_at(&protocol->frames, slot).outputs;
    answer first = {protocol->done[slot][armed],
                    armed ? protocol->gave_up : NULL,
                    &protocol->output_words,
                    outputs,
                    {.armed = armed}};
    if (!await(protocol, first, failure))
        return false;
    if (!armed)
        return true;
    if (!is_set(protocol->gave_up)) {
        nt_output_words_join(&protocol->output_words, outputs);
        ++protocol->counts->answers;
        return true;
    }
    ++protocol->counts->give_ups;
    ++protocol->counts->second_attempts;
    return launch(protocol, slot, false, failure) &&
           await(protocol, (answer){.done = protocol->done[slot][false]}, failure);
}
