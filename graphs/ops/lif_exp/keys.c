/* op: lif_exp. Its keys, whose defaults are the published model's. */
#include "graphs/ops/lif_exp/circuit/node.h"
#include "graphs/ops/lif_exp/path.h"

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

static const nt_key drive_keys[] = {
    {ENTRY(from, NT_KEY_SOURCE), .flags = NT_KEY_REQUIRED,
     .help = "The current: a value for each neuron, or one for them all."},
    NEURON_KEYS,
    {ENTRY(gain, NT_KEY_NUMBER), .flags = NT_KEY_LIVE, .default_text = "1",
     .help = "Multiplies it."},
};

static const nt_key poisson_keys[] = {
    NEURON_KEYS,
    {ENTRY(rate, NT_KEY_NUMBER), .flags = NT_KEY_LIVE | NT_KEY_PLANNED, .max = 1e12,
     .help = "Of each source, in Hz. Any number of events can fall in a step."},
    {ENTRY(from, NT_KEY_SOURCE),
     .help = "Added to `rate`: a value for each neuron, or one for them all."},
    {ENTRY(sources, NT_KEY_INTEGER), .flags = NT_KEY_LIVE, .max = 1e9,
     .help = "How many independent trains each neuron gets. By default 1."},
    {ENTRY(weight, NT_KEY_NUMBER), .flags = NT_KEY_REQUIRED | NT_KEY_LIVE,
     .help = "Of each event."},
};

#define ENTRIES(name, short)                                                                       \
    static const nt_key_table name = {NT_KEY_TABLE(nt_lif_exp_entry_config, name##_keys),          \
                                      .short_form = (short)}
ENTRIES(activate, false);
ENTRIES(silence, true);
ENTRIES(voltages, true);
ENTRIES(drive, true);
ENTRIES(poisson, false);

static const char *const distribution_names[] = {"normal", "lognormal", "uniform", NULL};

/* Defines the table of a distribution whose values are of that type. */
// clang-format off
#define DISTRIBUTION(name, type, own_flags, mean_flags, least, most)                               \
    static const nt_key name##_keys[] = {                                                          \
        {NT_KEY(nt_distribution_config, mean, type), .flags = (own_flags) | (mean_flags),          \
         .min = (least), .max = (most), .help = "The value, or the mean of those drawn."},         \
        {NT_KEY(nt_distribution_config, sd, type), .flags = (own_flags), .max = (most),            \
         .help = "Their standard deviation."},                                                     \
        {NT_KEY(nt_distribution_config, min, type), .flags = (own_flags), .min = (least),          \
         .max = (most), .help = "A value below it is drawn again."},                               \
        {NT_KEY(nt_distribution_config, max, type), .flags = (own_flags), .min = (least),          \
         .max = (most), .help = "And so is one above this."},                                      \
        {NT_KEY(nt_distribution_config, distribution, NT_KEY_CHOICE), .flags = (own_flags),        \
         .choices = distribution_names, .help = "By default normal, or with no `mean` uniform."},  \
    };                                                                                             \
    static const nt_key_table name = {NT_KEY_TABLE(nt_distribution_config, name##_keys),           \
                                      .short_form = true}
// clang-format on

DISTRIBUTION(first_voltages, NT_KEY_NUMBER, NT_KEY_LIVE, 0, -1e6, 1e6);
DISTRIBUTION(weights, NT_KEY_NUMBER, 0, 0, -1e15, 1e15);
DISTRIBUTION(delays, NT_KEY_DURATION, 0, NT_KEY_ABOVE_MIN, 0, 3600);

static const nt_key plasticity_keys[] = {NT_PLASTICITY_KEYS(NT_KEY_DURATION, 0)};
static const nt_key_table plasticity = {NT_KEY_TABLE(nt_plasticity_config, plasticity_keys)};

#define PROJECTION(field, type) NT_KEY(nt_projection_config, field, type)

static const char *const rule_names[] = {"all_to_all", "one_to_one", "edges", NULL};

static const nt_key projection_keys[] = {
    {PROJECTION(from, NT_KEY_TEXT), .flags = NT_KEY_REQUIRED,
     .help = "The population or group of its sources."},
    {PROJECTION(to, NT_KEY_TEXT), .flags = NT_KEY_REQUIRED, .help = "That of its targets."},
    {PROJECTION(network, NT_KEY_TEXT),
     .help = "Another spiking node, which has the sources. It may depend on this one."},
    {PROJECTION(rule, NT_KEY_CHOICE), .choices = rule_names,
     .help = "Give this or one of the next five. `edges` takes those of the network's own that "
             "join the groups, to make them plastic."},
    {PROJECTION(probability, NT_KEY_NUMBER), .max = 1,
     .help = "Each pair has one synapse with this chance."},
    {PROJECTION(indegree, NT_KEY_INTEGER), .max = NT_MAX_EDGES,
     .help = "Each target draws so many sources, with repeats."},
    {PROJECTION(outdegree, NT_KEY_INTEGER), .max = NT_MAX_EDGES,
     .help = "Each source draws so many targets, with repeats."},
    {PROJECTION(total, NT_KEY_INTEGER), .max = NT_MAX_EDGES,
     .help = "So many synapses each draw both their ends."},
    {PROJECTION(coverage, NT_KEY_NUMBER), .max = 0.999999,
     .help = "The `total` at which this share of the pairs has a synapse or more."},
    {PROJECTION(autapses, NT_KEY_FLAG), .default_text = "true",
     .help = "Whether a neuron can reach itself."},
    {PROJECTION(weight, NT_KEY_RECORD), .table = &weights,
     .help = "A value or a distribution. A drawn weight keeps the sign of its mean."},
    {PROJECTION(delay, NT_KEY_RECORD), .table = &delays,
     .help =
         "The same. A drawn one is at least half a step, and is rounded. By default the node's."},
    {PROJECTION(plasticity, NT_KEY_RECORD), .table = &plasticity,
     .help = "Reward-modulated STDP on all its synapses."},
};

static const nt_key_table projection = {NT_KEY_TABLE(nt_projection_config, projection_keys)};

/* These take the record that has the key. A key that is PLANNED decides the node's path or layout.
 */
#define VOLTAGE(record, field)                                                                     \
    NT_KEY(record, field, NT_KEY_NUMBER), .flags = NT_KEY_LIVE, .min = -1e6, .max = 1e6
#define TIME(record, field, more)                                                                  \
    NT_KEY(record, field, NT_KEY_DURATION), .flags = (more), .max = 3600
#define TIME_CONSTANT(record, field) TIME(record, field, NT_KEY_LIVE | NT_KEY_ABOVE_MIN)
#define INHIBITORY_TAU(record)                                                                     \
    TIME(record, inhibitory_tau, NT_KEY_LIVE | NT_KEY_PLANNED | NT_KEY_ABOVE_MIN)
#define CAPACITANCE(record)                                                                        \
    NT_KEY(record, capacitance, NT_KEY_NUMBER), .flags = NT_KEY_LIVE | NT_KEY_PLANNED,             \
                                                .min = 1e-6, .max = 1e12
#define CURRENT(record)                                                                            \
    NT_KEY(record, current, NT_KEY_NUMBER), .flags = NT_KEY_LIVE | NT_KEY_PLANNED
#define FIRST_VOLTAGE(record) NT_KEY(record, first_voltage, NT_KEY_RECORD), .table = &first_voltages

#define POPULATION nt_population_config
#define ITS_OWN .help = "In place of the node's."

static const nt_key population_keys[] = {
    {NT_KEY(POPULATION, size, NT_KEY_INTEGER), .min = 1, .max = NT_MAX_NEURONS,
     .help = "Makes so many neurons, whose ids count on from 0. Without it, the population is the "
             "group of its name."},
    {NT_KEY(POPULATION, full_scale_rate, NT_KEY_NUMBER), .max = 1e6,
     .help = "Its firing rate at full scale, in Hz, which a smaller `scale` needs."},
    {VOLTAGE(POPULATION, rest), ITS_OWN},
    {VOLTAGE(POPULATION, reset), ITS_OWN},
    {VOLTAGE(POPULATION, threshold), ITS_OWN},
    {TIME_CONSTANT(POPULATION, tau), ITS_OWN},
    {TIME_CONSTANT(POPULATION, synapse_tau), ITS_OWN},
    {INHIBITORY_TAU(POPULATION), ITS_OWN},
    {TIME(POPULATION, refractory, NT_KEY_LIVE), ITS_OWN},
    {CAPACITANCE(POPULATION), ITS_OWN},
    {CURRENT(POPULATION), ITS_OWN},
    {FIRST_VOLTAGE(POPULATION), ITS_OWN},
};

static const nt_key_table population = {NT_KEY_TABLE(POPULATION, population_keys),
                                        .short_form = true};

#define NODE nt_lif_exp_config
#define OWN(field, type) NT_KEY(NODE, field, type)

static const char *const refractory_rule_names[] = {"brian2", "nest", NULL};
static const char *const synapse_names[] = {"exponential", "delta", NULL};
static const char *const background_names[] = {"poisson", "dc", NULL};

static const nt_key keys[] = {
    {OWN(connectome, NT_KEY_CONNECTOME)},
    {TIME(NODE, step, NT_KEY_ABOVE_MIN), .default_text = "100us",
     .help = "The period must be a whole number of these."},
    {VOLTAGE(NODE, rest), .default_text = "-52",
     .help = "The resting voltage. Here and below, in mV."},
    {VOLTAGE(NODE, reset), .default_text = "-52", .help = "The voltage after a spike."},
    {VOLTAGE(NODE, threshold), .default_text = "-45",
     .help = "A neuron spikes above it, and under NEST's rule at it too."},
    {FIRST_VOLTAGE(NODE),
     .help = "A value or a distribution, drawn for each trial. By default `rest`."},
    {TIME_CONSTANT(NODE, tau), .default_text = "20ms", .help = "Time constant of the leak."},
    {OWN(synapse, NT_KEY_CHOICE), .choices = synapse_names, .default_text = "exponential",
     .help = "A spike adds to a current that decays, or straight to the voltage."},
    {TIME_CONSTANT(NODE, synapse_tau), .default_text = "5ms",
     .help = "Time constant of that current."},
    {INHIBITORY_TAU(NODE),
     .help = "Gives negative weights a current of their own, with this time constant."},
    {CAPACITANCE(NODE), .help = "In pF. With it, currents and the weights of exponential synapses "
                                "are in pA, and otherwise in mV."},
    {CURRENT(NODE), .help = "A constant current into each neuron."},
    {TIME(NODE, refractory, NT_KEY_LIVE), .default_text = "2.2ms",
     .help = "For how long from a spike the neuron is frozen, in whole steps."},
    {OWN(refractory_rule, NT_KEY_CHOICE), .choices = refractory_rule_names,
     .default_text = "brian2",
     .help = "With `brian2` a spike clears the synaptic current, and a frozen neuron loses its "
             "input. With `nest` the current goes on."},
    {TIME(NODE, delay, NT_KEY_ABOVE_MIN), .default_text = "1.8ms",
     .help =
         "From a spike until it lands, in whole steps, for synapses that have none of their own."},
    {VOLTAGE(NODE, synapse_scale), .help = "Multiplies every synapse's weight. By default 0.275, "
                                           "or 1 where populations with sizes make the network."},
    {OWN(populations, NT_KEY_RECORD), .flags = NT_KEY_NAMED, .table = &population,
     .help = "Sets of neurons with parameters of their own. Each is also a group."},
    {OWN(projections, NT_KEY_RECORD), .flags = NT_KEY_LIST, .table = &projection,
     .help = "Synapses that are made by a rule."},
    {OWN(scale, NT_KEY_NUMBER), .flags = NT_KEY_ABOVE_MIN, .max = 1000,
     .help = "The share of each population's neurons to keep."},
    {OWN(indegree_scale, NT_KEY_NUMBER), .min = 1e-6, .max = 1000,
     .help = "The share of each neuron's inputs to keep; by default `scale`. Weights and currents "
             "make up for the rest."},
    {OWN(drive, NT_KEY_RECORD), .flags = NT_KEY_LIST, .table = &drive,
     .help = "Currents from inputs or nodes; by default into all neurons."},
    {OWN(poisson, NT_KEY_RECORD), .flags = NT_KEY_LIST, .table = &poisson,
     .help = "Synaptic input at random times; by default to all neurons."},
    {OWN(background, NT_KEY_CHOICE), .flags = NT_KEY_LIVE, .choices = background_names,
     .default_text = "poisson",
     .help = "`dc` gives each entry of `poisson` as a steady current with the same mean."},
    {VOLTAGE(NODE, kick), .default_text = "68.75", .help = "What a kick adds to the voltage."},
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
    .help = "Current-based leaky integrate-and-fire neurons with delays, as in NEST or Brian2. Its "
            "defaults are the whole-fly model of Shiu et al.",
    .keys = {NT_KEY_TABLE(NODE, keys)},
    .data_size = sizeof(nt_circuit_node),
    .can = NT_OP_BATCHES | NT_OP_OWN_CHANNELS | NT_OP_ACTS_IN_PLACE,
    .populate = nt_circuit_populate,
    .describe = nt_lif_exp_path_describe,
    .close_loop = nt_lif_exp_path_close_loop,
    .derive = nt_lif_exp_path_derive,
    .lay_out = nt_lif_exp_path_lay_out,
    .emit = nt_lif_exp_path_emit,
};
