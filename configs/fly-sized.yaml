# A generated network with about as many neurons, edges, spikes and plastic edges as a fruit fly's
# brain, for timing without a download.
version: 1
period: 1ms
seed: 22222

inputs:
  eye: {size: 1600}
  reward: {size: 1, kind: event}

nodes:
  brain:
    op: lif
    generate:
      neurons: 140000
      degree: 17
      groups: {eye: 1600, memory: 60000, choice: 2500, motor: 1300}
    floor: -2
    synapse_scale: 0.003
    baseline_max: 0.06
    noise: {kicks: 300, amount: 0.42}
    drive: {from: eye, group: eye}
    rates: {groups: [choice, motor]}
    plasticity: {pre: memory, post: choice, budget: 16384, reward: reward}

outputs:
  rates: brain.rates
