# One square millimetre of cortex: Potjans and Diesmann, Cerebral Cortex 24:785 (2014), with the
# values of its maintained form for NEST. At `scale: 1` it has 77,169 neurons and 299 million
# synapses, and takes 2.5 GB. docs/circuits.md explains the keys.
version: 1
period: 1ms

# A weight of 87.8 pA raises a resting neuron by 0.15 mV at the peak.
x-excitatory: &E {weight: {mean: &J 87.80849352920843, sd: 8.780849352920843}, delay: {mean: 1.5ms, sd: 0.75ms}}
x-inhibitory: &I {weight: {mean: -351.23397411683372, sd: 35.123397411683372}, delay: {mean: 0.75ms, sd: 0.375ms}}

nodes:
  cortex:
    op: lif_exp
    scale: 0.1
    background: poisson  # or dc, which needs a scale of 0.2 or more to fire
    refractory_rule: nest
    step: 0.1ms
    rest: -65
    reset: -65
    threshold: -50
    tau: 10ms
    synapse_tau: 0.5ms
    capacitance: 250
    refractory: 2ms
    populations:
      L23E: {size: 20683, full_scale_rate: 0.903, first_voltage: {mean: -68.28, sd: 5.36}}
      L23I: {size: 5834, full_scale_rate: 2.965, first_voltage: {mean: -63.16, sd: 4.57}}
      L4E: {size: 21915, full_scale_rate: 4.414, first_voltage: {mean: -63.33, sd: 4.74}}
      L4I: {size: 5479, full_scale_rate: 5.876, first_voltage: {mean: -63.45, sd: 4.94}}
      L5E: {size: 4850, full_scale_rate: 7.569, first_voltage: {mean: -63.11, sd: 4.94}}
      L5I: {size: 1065, full_scale_rate: 8.633, first_voltage: {mean: -61.66, sd: 4.55}}
      L6E: {size: 14395, full_scale_rate: 1.105, first_voltage: {mean: -66.72, sd: 5.46}}
      L6I: {size: 2948, full_scale_rate: 7.829, first_voltage: {mean: -61.43, sd: 4.48}}
    poisson:
      - {group: L23E, sources: 1600, rate: 8, weight: *J}
      - {group: L23I, sources: 1500, rate: 8, weight: *J}
      - {group: L4E, sources: 2100, rate: 8, weight: *J}
      - {group: L4I, sources: 1900, rate: 8, weight: *J}
      - {group: L5E, sources: 2000, rate: 8, weight: *J}
      - {group: L5I, sources: 1900, rate: 8, weight: *J}
      - {group: L6E, sources: 2900, rate: 8, weight: *J}
      - {group: L6I, sources: 2100, rate: 8, weight: *J}
    projections:
      - {from: L23E, to: L23E, coverage: 0.1009, <<: *E}
      - {from: L23E, to: L23I, coverage: 0.1346, <<: *E}
      - {from: L23E, to: L4E, coverage: 0.0077, <<: *E}
      - {from: L23E, to: L4I, coverage: 0.0691, <<: *E}
      - {from: L23E, to: L5E, coverage: 0.1004, <<: *E}
      - {from: L23E, to: L5I, coverage: 0.0548, <<: *E}
      - {from: L23E, to: L6E, coverage: 0.0156, <<: *E}
      - {from: L23E, to: L6I, coverage: 0.0364, <<: *E}
      - {from: L23I, to: L23E, coverage: 0.1689, <<: *I}
      - {from: L23I, to: L23I, coverage: 0.1371, <<: *I}
      - {from: L23I, to: L4E, coverage: 0.0059, <<: *I}
      - {from: L23I, to: L4I, coverage: 0.0029, <<: *I}
      - {from: L23I, to: L5E, coverage: 0.0622, <<: *I}
      - {from: L23I, to: L5I, coverage: 0.0269, <<: *I}
      - {from: L23I, to: L6E, coverage: 0.0066, <<: *I}
      - {from: L23I, to: L6I, coverage: 0.0010, <<: *I}
      - {from: L4E, to: L23E, coverage: 0.0437, <<: *E, weight: {mean: 175.61698705841686, sd: 17.561698705841686}}
      - {from: L4E, to: L23I, coverage: 0.0316, <<: *E}
      - {from: L4E, to: L4E, coverage: 0.0497, <<: *E}
      - {from: L4E, to: L4I, coverage: 0.0794, <<: *E}
      - {from: L4E, to: L5E, coverage: 0.0505, <<: *E}
      - {from: L4E, to: L5I, coverage: 0.0257, <<: *E}
      - {from: L4E, to: L6E, coverage: 0.0211, <<: *E}
      - {from: L4E, to: L6I, coverage: 0.0034, <<: *E}
      - {from: L4I, to: L23E, coverage: 0.0818, <<: *I}
      - {from: L4I, to: L23I, coverage: 0.0515, <<: *I}
      - {from: L4I, to: L4E, coverage: 0.1350, <<: *I}
      - {from: L4I, to: L4I, coverage: 0.1597, <<: *I}
      - {from: L4I, to: L5E, coverage: 0.0057, <<: *I}
      - {from: L4I, to: L5I, coverage: 0.0022, <<: *I}
      - {from: L4I, to: L6E, coverage: 0.0166, <<: *I}
      - {from: L4I, to: L6I, coverage: 0.0005, <<: *I}
      - {from: L5E, to: L23E, coverage: 0.0323, <<: *E}
      - {from: L5E, to: L23I, coverage: 0.0755, <<: *E}
      - {from: L5E, to: L4E, coverage: 0.0067, <<: *E}
      - {from: L5E, to: L4I, coverage: 0.0033, <<: *E}
      - {from: L5E, to: L5E, coverage: 0.0831, <<: *E}
      - {from: L5E, to: L5I, coverage: 0.0600, <<: *E}
      - {from: L5E, to: L6E, coverage: 0.0572, <<: *E}
      - {from: L5E, to: L6I, coverage: 0.0277, <<: *E}
      - {from: L5I, to: L4E, coverage: 0.0003, <<: *I}
      - {from: L5I, to: L5E, coverage: 0.3726, <<: *I}
      - {from: L5I, to: L5I, coverage: 0.3158, <<: *I}
      - {from: L5I, to: L6E, coverage: 0.0197, <<: *I}
      - {from: L5I, to: L6I, coverage: 0.0080, <<: *I}
      - {from: L6E, to: L23E, coverage: 0.0076, <<: *E}
      - {from: L6E, to: L23I, coverage: 0.0042, <<: *E}
      - {from: L6E, to: L4E, coverage: 0.0453, <<: *E}
      - {from: L6E, to: L4I, coverage: 0.1057, <<: *E}
      - {from: L6E, to: L5E, coverage: 0.0204, <<: *E}
      - {from: L6E, to: L5I, coverage: 0.0086, <<: *E}
      - {from: L6E, to: L6E, coverage: 0.0396, <<: *E}
      - {from: L6E, to: L6I, coverage: 0.0658, <<: *E}
      - {from: L6I, to: L6E, coverage: 0.2252, <<: *I}
      - {from: L6I, to: L6I, coverage: 0.1443, <<: *I}
    rates: {groups: [L23E, L23I, L4E, L4I, L5E, L5I, L6E, L6I]}

outputs:
  rates: {from: cortex.rates, columns: [L23E, L23I, L4E, L4I, L5E, L5I, L6E, L6I]}
