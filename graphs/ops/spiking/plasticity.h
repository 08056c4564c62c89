/* The keys of reward-modulated STDP, which the spiking ops share. */
#ifndef NT_GRAPHS_OPS_SPIKING_PLASTICITY_H
#define NT_GRAPHS_OPS_SPIKING_PLASTICITY_H

#include <float.h>

#include "graphs/model/keys.h"
#include "kernels/lif/stdp.h"

/* Only `lif` has the first three. */
typedef struct nt_plasticity_config {
    nt_value pre, post, budget, reward, trace, pair, window, potentiation, depression,
        learning_rate, restoring, min_gain, max_gain;
} nt_plasticity_config;

#define NT_PLASTIC(field, type) NT_KEY(nt_plasticity_config, field, type)

/* The rows from `reward` on, with times of `time_type`, and `gain_flags` for the gain's limits. */
// clang-format off
#define NT_PLASTICITY_KEYS(time_type, gain_flags)                                                  \
    {NT_PLASTIC(reward, NT_KEY_SOURCE), .flags = NT_KEY_REQUIRED,                                  \
     .help = "One value; gains change at ticks where it is not 0."},                               \
    {NT_PLASTIC(trace, time_type), .flags = NT_KEY_LIVE | NT_KEY_ABOVE_MIN, .default_text = "5s",  \
     .max = DBL_MAX, .help = "Time constant of the eligibility trace."},                           \
    {NT_PLASTIC(pair, time_type), .flags = NT_KEY_LIVE | NT_KEY_ABOVE_MIN, .default_text = "20ms", \
     .max = DBL_MAX, .help = "Time constant of a spike pair's effect."},                           \
    {NT_PLASTIC(window, time_type), .flags = NT_KEY_LIVE, .default_text = "100ms",                 \
     .help = "Spikes further apart do not pair."},                                                 \
    {NT_PLASTIC(potentiation, NT_KEY_NUMBER), .flags = NT_KEY_LIVE, .default_text = "0.1",         \
     .help = "Added to the trace when the target follows the source."},                            \
    {NT_PLASTIC(depression, NT_KEY_NUMBER), .flags = NT_KEY_LIVE, .default_text = "0.05",          \
     .help = "Taken from it when the source follows the target."},                                 \
    {NT_PLASTIC(learning_rate, NT_KEY_NUMBER), .flags = NT_KEY_LIVE, .default_text = "0.002",      \
     .max = DBL_MAX, .help = "Scales tanh(reward) times the trace."},                              \
    {NT_PLASTIC(restoring, NT_KEY_NUMBER), .flags = NT_KEY_LIVE, .default_text = "0.0001",         \
     .max = 1, .help = "How far each reward tick pulls a gain back to 1."},                        \
    {NT_PLASTIC(min_gain, NT_KEY_NUMBER), .flags = (gain_flags), .default_text = "0.9",            \
     .help = "The least gain."},                                                                   \
    {NT_PLASTIC(max_gain, NT_KEY_NUMBER), .flags = (gain_flags), .default_text = "1.1",            \
     .help = "The greatest gain."}
// clang-format on

/* Checks the keys, and fills `rule` unless that is NULL. Its times count `unit`s of the keys'. */
bool nt_plasticity_derive(const nt_plasticity_config *config, int64_t unit, nt_lif_plasticity *rule,
                          nt_failure *failure);

#endif
