# Frames drive the eye of a random network. A readout learns from other neurons where the bar is.
version: 1
period: 1ms

plugins:
  camera: {use: retina, group: eye, grid: [16, 16], gain: 0.3}

inputs:
  side: {size: 1, kind: target} # 0 for left, 1 for right

nodes:
  brain:
    op: lif
    generate: {neurons: 3000, degree: 40, groups: {eye: 256, deep: 500}}
    floor: -2
    synapse_scale: 0.003
    baseline_max: 0.06
    noise: {kicks: 30, amount: 0.42}
    drive: {from: camera, group: eye}
    rates: {neurons: deep}
  scaled: {op: standardize, from: brain.neuron_rates, warm_up: 2s, floor: 5}
  head: {op: dense, from: scaled, units: 2, init: zero}

outputs:
  votes: head

learn: {output: head, target: side, loss: cross_entropy, learning_rate: 0.0003}
