/* Circuits: the general path of lif_exp, in which every neuron is stepped, and each synapse has a
 * delay of its own. docs/circuits.md defines the arithmetic.
 *
 * Input on its way waits in a ring, with a slot for each coming step. It is summed as integers, so
 * no order of delivery changes a bit. A step takes its slot first, and then integrates. Input that
 * cannot move a voltage in the step at which it lands is just taken a step later, so its `lag` is
 * its delay plus one. Neurons then run an `epoch` of steps, the least lag, without hearing from
 * each other.
 *
 *   step     (act)     runs the tick's epochs, and delivers spikes between them
 *   publish  (act)     writes the ports
 *   commit   (settle)  a GPU's: makes the pending state the real one
 *   deliver  (settle)  delivers the rest of the tick's spikes
 *
 * Trials lie end to end: neuron i of trial t is `t * neurons + i`. *Senders* are the circuit's own
 * neurons and then its *guests*, which are those of coupled networks. */
#ifndef NT_KERNELS_CIRCUIT_CIRCUIT_H
#define NT_KERNELS_CIRCUIT_CIRCUIT_H

#include "kernels/circuit/draws.h"
#include "kernels/lif/rates.h"

NT_BEGIN_C

/* Excitatory and inhibitory input, where their time constants differ. */
#define NT_CIRCUIT_CHANNELS 2

/* Generated synapses, those of a file, and plastic ones. */
#define NT_CIRCUIT_TABLES 3

#define NT_CIRCUIT_MAX_EPOCH 32

/* The constants of a population. Voltages are relative to its rest. */
typedef struct nt_cell {
    double v_decay;
    double g_decay[NT_CIRCUIT_CHANNELS];
    double coupling[NT_CIRCUIT_CHANNELS];
    double threshold;
    double reset;
    double rest;
    double weight_unit; /* what a synaptic weight of 1 adds to g */
    double kick;
    double current;
    double current_gain;                      /* from a current to what a step adds to v */
    double mean_current[NT_CIRCUIT_CHANNELS]; /* of input that brings a weight of 1 a second */
    int64_t refractory_steps;
    nt_distribution first_voltage;
} nt_cell;

typedef enum nt_circuit_entry_kind {
    NT_CIRCUIT_DRIVE,
    NT_CIRCUIT_POISSON,
    NT_CIRCUIT_KICKS,
    NT_CIRCUIT_TRAIN,
    NT_CIRCUIT_SILENCE,
} nt_circuit_entry_kind;

/* One of `activate`, `silence`, `drive` or `poisson`. Its value is `offset` plus its source's. */
typedef struct nt_circuit_entry {
    nt_circuit_entry_kind kind;
    uint32_t width; /* of its source: 0, 1, or a channel for each member */
    uint32_t channel;
    bool restless; /* its neurons have no refractory period */
    uint64_t seed;
    double offset;
    double gain;        /* from the value to a current, or to events a step */
    double weight;      /* of a Poisson event */
    double steady_gain; /* from the value to the weight a second that comes as a steady current */
    nt_poisson_table table;
} nt_circuit_entry;

/* That a neuron is member number `member` of an entry's group. */
typedef struct nt_circuit_feed {
    uint32_t entry;
    uint32_t member;
} nt_circuit_feed;

/* `place` is where it lands in the ring, counted from the slot of the step that sends it. */
typedef struct __attribute__((aligned(8))) nt_synapse {
    uint32_t place;
    int32_t weight;
} nt_synapse;

/* Synapses by sender. Each row is in parts: a CPU's by the thread that owns their targets, and a
 * GPU's by lag, since only the shortest are urgent. */
typedef struct nt_synapse_table {
    uint32_t *bounds; /* [parts + 1, senders] */
    nt_synapse *synapses;
    uint32_t trial_stride; /* 0 where trials share them */
} nt_synapse_table;

typedef struct nt_circuit_shape {
    uint32_t neurons;
    uint32_t guests;
    uint32_t trials;
    uint32_t channels;
    uint32_t steps; /* in a tick */
    uint32_t epoch;
    uint32_t longest_lag;
    uint32_t slots;
    uint32_t parts;
    uint32_t grain; /* the targets, or lags, in each part but the last; of lags, a power of two */
    bool parts_by_lag;
    uint32_t extra_lag; /* a synapse's, over its delay */
    double quantum;     /* the weight that an integer of 1 stands for */
} nt_circuit_shape;

typedef struct nt_circuit_neurons {
    double *v;
    double *g; /* [channels, trials, neurons] */
    int64_t *last_spike;
    int64_t *step; /* the first of the tick */
} nt_circuit_neurons;

/* The tick's spikes, for each sender of each trial; see nt_circuit_sender_at. */
typedef struct nt_circuit_spikes {
    uint32_t *counts;
    uint32_t *steps; /* [planes, all senders]: a bit for each step */
} nt_circuit_spikes;

/* A sender's spikes in one epoch or plane, and the synapses of the first table that they need. */
typedef struct __attribute__((aligned(16))) nt_circuit_volley {
    uint32_t sender;
    uint32_t steps;
    uint32_t first;
    uint32_t end;
} nt_circuit_volley;

/* A GPU's act leaves the state alone. What lands within the tick goes into a ring of its own, which
 * starts at the tick's first step, and which each step empties as it reads. */
typedef struct nt_circuit_gpu {
    nt_circuit_neurons pending; /* but `step` is not yet advanced */
    int32_t *early;
    uint32_t early_slots;
    uint32_t share_bits;        /* 2 to this many warps share a row */
    nt_circuit_volley *waiting; /* [2, all neurons]: the spikes of the even and the odd epochs */
    uint32_t *waiting_counts;   /* they rise through the tick, and publish returns them to 0 */
    nt_circuit_volley *sending; /* for each sender that fired, its last plane */
    uint32_t *sending_count;
} nt_circuit_gpu;

typedef struct nt_circuit_cpu nt_circuit_cpu;

typedef struct nt_circuit_arguments {
    nt_circuit_shape shape;
    bool nest; /* or else Brian2's rule */
    uint32_t cell_count;
    uint32_t entry_count;
    uint32_t table_count;
    const nt_cell *cells;
    const uint32_t *cell_of; /* [neurons] */
    const nt_circuit_entry *entries;
    const float *const *sources; /* each entry's values, or NULL */
    const nt_circuit_feed *feeds;
    const uint32_t *feed_start; /* [neurons + 1] */
    nt_synapse_table tables[NT_CIRCUIT_TABLES];
    nt_lif_trials trials;

    nt_circuit_neurons state;
    int32_t *ring; /* [trials, slots, channels, neurons]: step s is in slot s mod slots */
    nt_circuit_spikes spikes;
    nt_circuit_gpu gpu;
    nt_circuit_cpu *cpu;
} nt_circuit_arguments;

typedef struct nt_circuit_publish_arguments {
    nt_circuit_arguments circuit;
    nt_lif_rates rates;
    const nt_lif_smoothing *smoothing;
    uint32_t *spikes_out; /* whole tiles of bits */
    uint32_t *steps_out;  /* as spike_steps.h has them; written ahead of the bits */
    bool across_bus;      /* the host may be watching those */
    uint32_t probes;
    const uint32_t *probed;
    float *voltages_out;
} nt_circuit_publish_arguments;

/* ---- Sizes and places ---- */

NT_SHARED uint32_t nt_circuit_all_neurons(const nt_circuit_shape *s) {
    return s->trials * s->neurons;
}

NT_SHARED uint32_t nt_circuit_senders(const nt_circuit_shape *s) {
    return s->neurons + s->guests;
}

NT_SHARED uint32_t nt_circuit_all_senders(const nt_circuit_shape *s) {
    return s->trials * nt_circuit_senders(s);
}

/* The words of one slot, and of one trial's ring. */
NT_SHARED uint32_t nt_circuit_slot_words(const nt_circuit_shape *s) {
    return s->channels * s->neurons;
}

NT_SHARED uint32_t nt_circuit_ring_words(const nt_circuit_shape *s) {
    return s->slots * nt_circuit_slot_words(s);
}

typedef struct nt_sender {
    uint32_t trial;
    uint32_t row;
} nt_sender;

/* The guests of all trials come after the neurons of all trials. */
NT_SHARED uint32_t nt_circuit_sender_index(const nt_circuit_shape *s, nt_sender sender) {
    return sender.row < s->neurons
               ? sender.trial * s->neurons + sender.row
               : nt_circuit_all_neurons(s) + sender.trial * s->guests + (sender.row - s->neurons);
}

NT_SHARED nt_sender nt_circuit_sender_at(const nt_circuit_shape *s, uint32_t index) {
    const bool own = index < nt_circuit_all_neurons(s);
    const uint32_t size = own ? s->neurons : s->guests;
    const uint32_t within = own ? index : index - nt_circuit_all_neurons(s);
    const uint32_t trial = s->trials == 1 ? 0 : within / size;
    nt_sender sender = {trial, within - trial * size + (own ? 0 : s->neurons)};
    return sender;
}

NT_SHARED uint32_t *nt_circuit_bound(const nt_circuit_shape *s, const nt_synapse_table *table,
                                     uint32_t part, uint32_t row) {
    return table->bounds + (size_t)part * nt_circuit_senders(s) + row;
}

/* Where a tick's steps that start at `first` end, before the next exchange of spikes. An epoch lies
 * within one plane. */
NT_SHARED uint32_t nt_circuit_epoch_end(const nt_circuit_shape *s, uint32_t first) {
    const uint32_t plane_end = (first | 31) + 1;
    const uint32_t end = first + s->epoch < plane_end ? first + s->epoch : plane_end;
    return end < s->steps ? end : s->steps;
}

/* The word of the ring for a synapse's `place`, from the start of the sending step's slot. */
NT_SHARED uint32_t nt_circuit_wrap(uint32_t slot_start, uint32_t place, uint32_t ring_words) {
    const uint32_t word = slot_start + place;
    return word < ring_words ? word : word - ring_words;
}

/* A checkpoint can hold any step. */
NT_SHARED uint32_t nt_circuit_slot_of(const nt_circuit_shape *s, int64_t step) {
    return (uint32_t)((uint64_t)step % s->slots);
}

extern const nt_kernel nt_circuit_step_kernel, nt_circuit_publish_kernel, nt_circuit_commit_kernel,
    nt_circuit_deliver_kernel;
nt_cuda_function nt_circuit_step_cuda, nt_circuit_publish_cuda, nt_circuit_commit_cuda,
    nt_circuit_deliver_cuda;

NT_END_C

#endif
