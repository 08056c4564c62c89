/* Small networks for tests. */
#ifndef NT_TESTS_SUPPORT_NETWORKS_H
#define NT_TESTS_SUPPORT_NETWORKS_H

#include "runtime/config/model_file.h"
#include "tests/support/harness.h"

/* A model whose one node, on line 4, has these keys in flow style. */
const char *network_model(const char *keys);

/* A lively network that uses every LIF feature, and a readout. */
#define SMALL_MODEL                                                                                \
    HEAD                                                                                           \
        "inputs: {x: 4, pulse: {size: 1, kind: event}, reward: 1}\n"                               \
        "nodes:\n  net:\n    op: lif\n"                                                            \
        "    generate: {neurons: 1200, groups: {in: 4, middle: 1100, out: 20}}\n"                  \
        "    synapse_scale: 0.005\n    baseline_max: 0.08\n    noise: {kicks: 20, amount: 0.4}\n"  \
        "    drive: {from: x, group: in}\n    stimulate: {from: pulse, group: out, amount: 0.3}\n" \
        "    rates: {groups: [in, middle], neurons: out}\n"                                        \
        "    plasticity: {pre: middle, post: out, reward: reward}\n"                               \
        "  head: {op: dense, from: net.neuron_rates, units: 2}\n"                                  \
        "outputs: {rates: net.rates, y: head}\n"

/* Loads a network without an engine, to look at its edges. `*file` needs nt_model_file_drop. */
const nt_connectome *load_network(nt_model_file **file, const char *keys);

/* Such as "a>b:2 b>c:-1 ". */
const char *edges_of(const char *keys);

/* What `check` shows of the network, and what an engine warns of. */
const char *report_of(const char *keys);
const char *warnings_of(const char *keys);

/* Every way to learn at once. It takes `x` and `label`, and gives `y`. */
#define LEARNING_MODEL                                                                             \
    HEAD "batch: 2\ninputs: {x: 4, label: {size: 2, kind: target}}\noutputs: {y: sum}\nnodes:\n"   \
         "  scaled: {op: standardize, from: x, warm_up: 40ms, floor: 0.1}\n"                       \
         "  lags: {op: history, from: scaled, lags: [0ms, 3ms]}\n"                                 \
         "  core: {op: cfc, from: lags, units: 9}\n"                                               \
         "  norm: {op: layer_norm, from: core}\n"                                                  \
         "  head: {op: dense, from: norm, units: 2}\n"                                             \
         "  fit: {op: rls, from: lags, target: label, horizon: 2ms, prior: 1}\n"                   \
         "  sum: {op: add, from: [head, fit]}\n"                                                   \
         "learn:\n  {output: sum, target: label, horizon: 2ms, window: 5ms, every: 4ms, delay: "   \
         "3ms,\n"                                                                                  \
         "   replay: {length: 25ms, windows: 3}}\n"

/* A sparse layer with a quantised head. It takes `seen` and `label`, and gives `y`. */
#define SPARSE_MODEL                                                                               \
    HEAD "inputs: {seen: {size: 4, indices: 50}, label: {size: 1, kind: target}}\nnodes:\n"        \
         "  wide: {op: sparse, from: seen, units: 12, activation: pairwise, factors: 10}\n"        \
         "  head: {op: dense, from: wide, units: 1, quantize: 512}\noutputs: {y: head}\n"          \
         "learn: {output: head, target: label, learning_rate: 0.003}\n"

#endif
