/* op: lif. Its keys. */
#include <float.h>

#include "graphs/ops/lif/node.h"

#define LIVE NT_KEY_LIVE
#define REQUIRED NT_KEY_REQUIRED
#define POSITIVE .min = 0, .max = DBL_MAX

static const nt_key noise_keys[] = {
    {NT_KEY(nt_lif_noise_config, kicks, NT_KEY_INTEGER), .flags = REQUIRED, .max = NT_MAX_CHANNELS,
     .help = "Neurons drawn at random each tick."},
    {NT_KEY(nt_lif_noise_config, amount, NT_KEY_NUMBER), .flags = REQUIRED | LIVE,
     .help = "What a kick adds to the voltage."},
};

static const nt_key drive_keys[] = {
    {NT_KEY(nt_lif_feed_config, from, NT_KEY_SOURCE), .flags = REQUIRED,
     .help = "A value for each member of the group, or one for them all."},
    {NT_KEY(nt_lif_feed_config, group, NT_KEY_TEXT), .flags = REQUIRED,
     .help = "The neurons that it is added to."},
};

static const nt_key stimulate_keys[] = {
    {NT_KEY(nt_lif_feed_config, from, NT_KEY_SOURCE), .flags = REQUIRED,
     .help = "One value: for how many ticks to stimulate, from this one on."},
    {NT_KEY(nt_lif_feed_config, group, NT_KEY_TEXT), .flags = REQUIRED,
     .help = "The neurons to stimulate."},
    {NT_KEY(nt_lif_feed_config, amount, NT_KEY_NUMBER), .flags = REQUIRED | LIVE,
     .help = "What each of those ticks adds to the voltage."},
    {NT_KEY(nt_lif_feed_config, cap, NT_KEY_TICKS), .flags = LIVE, .default_text = "10s",
     .help = "The longest stimulation that the input can ask for."},
};

static const nt_key plasticity_keys[] = {
    {NT_PLASTIC(pre, NT_KEY_TEXT), .flags = REQUIRED,
     .help = "The group that plastic edges leave."},
    {NT_PLASTIC(post, NT_KEY_TEXT), .flags = REQUIRED, .help = "The group that they reach."},
    {NT_PLASTIC(budget, NT_KEY_INTEGER), .min = 1, .max = NT_MAX_EDGES,
     .help = "Keep only this many, the heaviest. Without it, all are kept."},
    NT_PLASTICITY_KEYS(NT_KEY_TICKS, LIVE),
};

static const nt_key_table noise = {NT_KEY_TABLE(nt_lif_noise_config, noise_keys)};
static const nt_key_table drive = {NT_KEY_TABLE(nt_lif_feed_config, drive_keys)};
static const nt_key_table stimulate = {NT_KEY_TABLE(nt_lif_feed_config, stimulate_keys)};
static const nt_key_table plasticity = {NT_KEY_TABLE(nt_plasticity_config, plasticity_keys)};

#define LIF(field, type) NT_KEY(nt_lif_config, field, type)

static const nt_key keys[] = {
    {LIF(connectome, NT_KEY_CONNECTOME)},
    {LIF(tau, NT_KEY_DURATION), .flags = LIVE | NT_KEY_ABOVE_MIN, .default_text = "20ms", POSITIVE,
     .help = "Time constant of the leak."},
    {LIF(threshold, NT_KEY_NUMBER), .flags = LIVE, .default_text = "1",
     .help = "A neuron spikes at or above it, and resets to 0."},
    {LIF(refractory, NT_KEY_TICKS), .flags = LIVE, .default_text = "2ms",
     .help = "For how long after a spike it cannot spike."},
    {LIF(floor, NT_KEY_NUMBER), .flags = LIVE,
     .help = "No spike pushes a voltage below it. Without it, there is no floor."},
    {LIF(synapse_scale, NT_KEY_NUMBER), .flags = LIVE, .default_text = "1",
     .help = "Voltage per unit of edge weight."},
    {LIF(baseline_max, NT_KEY_NUMBER), .default_text = "0", .max = FLT_MAX,
     .help = "Each neuron gets a fixed input a tick, drawn between 0 and this."},
    {LIF(noise, NT_KEY_RECORD), .table = &noise, .help = "Random kicks."},
    {LIF(seed, NT_KEY_INTEGER), .min = 1, .max = UINT32_MAX,
     .help = "Seeds the baselines and the noise. By default each network has its own."},
    {LIF(drive, NT_KEY_RECORD), .flags = NT_KEY_LIST, .table = &drive,
     .help = "Values added to voltages each tick."},
    {LIF(stimulate, NT_KEY_RECORD), .flags = NT_KEY_LIST, .table = &stimulate,
     .help = "Timed pulses."},
    NT_RATES_KEY(nt_lif_config),
    {LIF(plasticity, NT_KEY_RECORD), .table = &plasticity,
     .help = "Reward-modulated STDP on the excitatory edges between two groups."},
};

const nt_op nt_lif_op = {
    .name = "lif",
    .help = "A network of leaky integrate-and-fire neurons.",
    .keys = {NT_KEY_TABLE(nt_lif_config, keys)},
    .data_size = sizeof(nt_lif_node),
    .can = NT_OP_OWN_CHANNELS | NT_OP_ACTS_IN_PLACE,
    .describe = nt_lif_describe,
    .derive = nt_lif_derive,
    .lay_out = nt_lif_node_lay_out,
    .emit = nt_lif_emit,
};
