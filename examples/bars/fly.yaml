# The same task on FlyWire's fly brain, from the Codex files in the data directory. The frames drive
# the L1 neurons, and the readout sees the medulla's Mi1 and Tm3, one synapse on.
version: 1
period: 1ms

plugins:
  camera: {use: retina, group: l1, coordinates: column_assignment.csv.gz, gain: 0.2}

inputs:
  side: {size: 1, kind: target}

nodes:
  brain:
    op: lif
    edges: connections.csv.gz
    neurons: classification.csv.gz
    groups:
      l1: {cell_type: L1}
      read: {cell_type: [Mi1, Tm3]}
    floor: -2
    synapse_scale: 0.005
    baseline_max: 0.06
    noise: {kicks: 300, amount: 0.42}
    drive: {from: camera, group: l1}
    rates: {neurons: read}
  scaled: {op: standardize, from: brain.neuron_rates, warm_up: 2s, floor: 5}
  head: {op: dense, from: scaled, units: 2, init: zero}

outputs:
  votes: head

learn: {output: head, target: side, loss: cross_entropy, learning_rate: 0.0003}
