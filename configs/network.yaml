# A generated network of 50,000 neurons that noise keeps busy, with a readout of its motor neurons.
version: 1
period: 1ms
seed: 2024

inputs:
  touch: {size: 500}
  reward: {size: 1, kind: event}

nodes:
  brain:
    op: lif
    generate:
      neurons: 50000
      degree: 16
      groups: {sensory: 500, inter: 49300, motor: 200}
    floor: -2
    synapse_scale: 0.005
    baseline_max: 0.06
    noise: {kicks: 100, amount: 0.42}
    drive: {from: touch, group: sensory}
    rates: {groups: [sensory, inter, motor], neurons: motor}
    plasticity: {pre: inter, post: motor, reward: reward}
  readout: {op: dense, from: brain.neuron_rates, units: 2}

outputs:
  rates: {from: brain.rates, columns: [sensory_hz, inter_hz, motor_hz]}
  command: readout
