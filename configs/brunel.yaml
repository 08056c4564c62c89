# The sparse random network of Brunel, Journal of Computational Neuroscience 8:183 (2000), as NEST's
# example has it: inhibition five times as strong as excitation, and a drive of twice the threshold.
# It fires at about 32 Hz. docs/circuits.md explains the keys.
version: 1
period: 1ms

nodes:
  net:
    op: lif_exp
    refractory_rule: nest
    synapse: delta
    step: 0.1ms
    rest: 0
    reset: 0
    threshold: 20
    tau: 20ms
    refractory: 2ms
    delay: 1.5ms
    populations: {excitatory: 10000, inhibitory: 2500}
    groups:
      all: {union: [excitatory, inhibitory]}
    projections:
      - {from: excitatory, to: all, indegree: 1000, weight: 0.1}
      - {from: inhibitory, to: all, indegree: 250, weight: -0.5}
    poisson: {rate: 20000, weight: 0.1}
    rates: {groups: [excitatory, inhibitory]}

outputs:
  rates: {from: net.rates, columns: [excitatory_hz, inhibitory_hz]}
