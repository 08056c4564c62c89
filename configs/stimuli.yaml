# A spiking network is shown one of four stimuli at a time, and a sparse readout learns to tell which
# from one tick's spikes. It learns only from ticks drawn from the last 20 s, so the order does not help.
version: 1
period: 1ms

plugins:
  stimulus: {use: signal, size: 1, shape: steps, values: [0, 2, 1, 3, 2, 0, 3, 1], hold: 100ms}
  light: {use: signal, size: 1, value: 0.3}

nodes:
  # Each stimulus is a fixed random pattern of drive.
  pattern: {op: dense, from: light, units: 400, bias: false, variants: 4, variant: stimulus}
  brain:
    op: lif
    generate: {neurons: 3000, groups: {sensory: 400}}
    synapse_scale: 0.005
    baseline_max: 0.05
    noise: {kicks: 60, amount: 0.42}
    drive: {from: pattern, group: sensory}
  scores: {op: sparse, from: brain.spikes, units: 4, spread: 0}

outputs:
  scores: scores

learn:
  output: scores
  target: stimulus
  loss: cross_entropy
  latest: false
  replay: {length: 20s, windows: 16}
  every: 2ms
  learning_rate: 0.01
