/* op: lif_exp. Its keys, whose defaults are the published model's. */
#include "graphs/ops/lif_exp/node.h"

#define ENTRY(field, type) NT_KEY(nt_lif_exp_entry_config, field, type)
#define NEURON_KEYS                                                                                \
    {ENTRY(group, NT_KEY_TEXT), .help = "The neurons."}, {                                         \
        ENTRY(ids, NT_KEY_TEXT), .flags = NT_KEY_LIST, .help = "Their ids, in place of `group`."   \
    }

static const nt_key activate_keys[] = {
    NEURON_KEYS,
    {ENTRY(rate, NT_KEY_NUMBER), .flags = NT_KEY_LIVE, .max = 1e9,
     .help = "Of Poisson kicks, in Hz. A neuron gets at most one a step."},
    {ENTRY(from, NT_KEY_SOURCE),
     .help = "Added to `rate`: a value for each neuron, or one for them all."},
    {ENTRY(train, NT_KEY_SOURCE),
     .help = "In place of those: whole numbers, whose bit k is a kick at the tick's step k."},
    {ENTRY(refractory, NT_KEY_FLAG), .flags = NT_KEY_LIVE, .default_text = "false",
     .help = "Whether they keep their refractory period."},
};

static const nt_key silence_keys[] = {
    NEURON_KEYS,
    {ENTRY(from, NT_KEY_SOURCE),
     .help = "Only while this is above 0: a value for each neuron, or one for them all."},
};

static const nt_key voltages_keys[] = {NEURON_KEYS};

static const nt_key_table voltages = {NT_KEY_TABLE(nt_lif_exp_entry_config, voltages_keys),
                                      .short_form = true};
static const nt_key_table activate = {NT_KEY_TABLE(nt_lif_exp_entry_config, activate_keys)};
static const nt_key_table silence = {NT_KEY_TABLE(nt_lif_exp_entry_config, silence_keys),
                                     .short_form = true};

#define OWN(field, type) NT_KEY(nt_lif_exp_config, field, type)
#define VOLTAGE(field) OWN(field, NT_KEY_NUMBER), .flags = NT_KEY_LIVE, .min = -1e6, .max = 1e6
#define TIME(field, more) OWN(field, NT_KEY_DURATION), .flags = (more), .max = 3600

static const nt_key keys[] = {
    {OWN(connectome, NT_KEY_CONNECTOME)},
    {TIME(step, NT_KEY_ABOVE_MIN), .default_text = "100us",
     .help = "The period must be 1 to 24 of these."},
    {VOLTAGE(rest), .default_text = "-52", .help = "The resting voltage. Here and below, in mV."},
    {VOLTAGE(reset), .default_text = "-52", .help = "The voltage after a spike."},
    {VOLTAGE(threshold), .default_text = "-45", .help = "A neuron spikes above it."},
    {TIME(tau, NT_KEY_LIVE | NT_KEY_ABOVE_MIN), .default_text = "20ms",
     .help = "Time constant of the leak."},
    {TIME(synapse_tau, NT_KEY_LIVE | NT_KEY_ABOVE_MIN), .default_text = "5ms",
     .help = "That of the synaptic input."},
    {TIME(refractory, NT_KEY_LIVE), .default_text = "2.2ms",
     .help = "For how long from a spike the neuron is frozen, in whole steps."},
    {TIME(delay, NT_KEY_ABOVE_MIN), .default_text = "1.8ms",
     .help = "From a spike until it lands, in whole steps, and at least the period."},
    {VOLTAGE(synapse_scale), .default_text = "0.275",
     .help = "Synaptic input per unit of edge weight."},
    {VOLTAGE(kick), .default_text = "68.75", .help = "What a kick adds to the voltage."},
    {OWN(activate, NT_KEY_RECORD), .flags = NT_KEY_LIST, .table = &activate,
     .help = "Neurons that get kicks."},
    {OWN(silence, NT_KEY_RECORD), .flags = NT_KEY_LIST, .table = &silence,
     .help = "Neurons whose spikes reach no target."},
    NT_RATES_KEY(nt_lif_exp_config),
    {OWN(voltages, NT_KEY_RECORD), .table = &voltages,
     .help = "Neurons whose voltages, as each tick ends, make the port `voltages`."},
    {OWN(trial, NT_KEY_INTEGER), .default_text = "0", .max = 1e15,
     .help = "Each trial has noise of its own. A batch runs this one and those that follow."},
};

const nt_op nt_lif_exp_op = {
    .name = "lif_exp",
    .help = "The whole-fly model of Shiu et al.: leaky integrate-and-fire neurons with exponential "
            "synapses and a delay.",
    .keys = {NT_KEY_TABLE(nt_lif_exp_config, keys)},
    .data_size = sizeof(nt_lif_exp_node),
    .can = NT_OP_BATCHES | NT_OP_OWN_CHANNELS | NT_OP_ACTS_IN_PLACE,
    .describe = nt_lif_exp_describe,
    .derive = nt_lif_exp_derive,
    .lay_out = nt_lif_exp_node_lay_out,
    .emit = nt_lif_exp_emit,
};
