/* Sees a frame's outputs arrive, word by word.
 *
 * A `done` word can follow the outputs only after a fence, which costs a round trip on the bus. So
 * the host fills the outputs with a marker beforehand, and takes them as soon as none is left. An
 * output that happens to equal the marker just means waiting for `done`. For this to be right, act
 * must write each output word once, and never read it. */
#ifndef NT_GRAPHS_BACKENDS_ARRIVAL_H
#define NT_GRAPHS_BACKENDS_ARRIVAL_H

#include "graphs/plan/plan.h"
#include "kernels/doorbell/doorbell.h"

typedef struct nt_word_range {
    size_t first;
    size_t end;
} nt_word_range;

/* The words of a frame's outputs that act writes. */
typedef struct nt_output_words {
    nt_word_range *ranges;
    size_t count;
    size_t late_count;        /* the last so many are late spikes, which only an armed act writes */
    const nt_signal *signals; /* the plan's */
} nt_output_words;

/* How far one wait has got. Its place starts at 0. */
typedef struct nt_arrival {
    bool armed;
    size_t range;
    size_t word;
} nt_arrival;

/* False when out of memory. Release `ranges` with free. A plan that ships spikes does not write
 * every word, so it lists none, and the host waits for `done`. */
bool nt_output_words_list(nt_output_words *words, const nt_plan *plan);

void nt_output_words_mark(const nt_output_words *words, char *outputs);

/* Whether there are outputs, and all have arrived. Each call looks only so far, so that the caller
 * can watch `done` as well. */
bool nt_output_words_arrived(const nt_output_words *words, const char *outputs,
                             nt_arrival *arrival);

/* Completes the outputs of an armed act: sets its late spikes in their ports. */
void nt_output_words_join(const nt_output_words *words, char *outputs);

#endif
