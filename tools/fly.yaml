# "The fly" of docs/performance.md: FlyWire's FAFB v783 as `lif` neurons, with about 1,500 spikes a
# tick. --data names the folder with the two Codex files, and tools/fly_inputs.py writes its inputs.
version: 1
period: 1ms
seed: 22222

inputs:
  eye: 1579 # a channel for each L1 neuron of that release
  pulse: {size: 1, kind: event}
  reward: {size: 1, kind: event}

nodes:
  brain:
    op: lif
    neurons: classification.csv.gz
    edges: connections.csv.gz
    groups:
      lamina: {cell_type: L1}
      descending: {super_class: descending}
      kenyon_cells: {class: Kenyon_Cell}
      dan: {class: DAN}
      mbon: {class: MBON}
    synapse_scale: 0.005
    threshold: 1 # the default, written out for tools/bench_edits.py to change
    floor: -2
    noise: {kicks: 300, amount: 0.42}
    baseline_max: 0.06
    drive: {from: eye, group: lamina}
    stimulate: {from: pulse, group: dan, amount: 0.2}
    plasticity: {reward: reward, pre: kenyon_cells, post: mbon, budget: 16384}
    rates: {groups: [mbon, descending]}

outputs:
  rates: brain.rates
