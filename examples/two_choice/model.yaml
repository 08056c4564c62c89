# Two cues reach two motor groups through random synapses, which reward strengthens or weakens.
version: 1
period: 1ms

inputs:
  cue_a: 1
  cue_b: 1
  went_left: 1
  went_right: 1
  reward: {size: 1, kind: event}

nodes:
  brain:
    op: lif
    generate:
      neurons: 240
      degree: 60
      spread: 0
      inhibitory: 0
      groups: {a: 100, b: 100, left: 20, right: 20}
    groups:
      cues: {union: [a, b]}
      motor: {union: [left, right]}
    synapse_scale: 0.001
    noise: {kicks: 8, amount: 0.7}
    drive:
      - {from: cue_a, group: a}
      - {from: cue_b, group: b}
      # A copy of the action makes its group fire, so that the traces mark what was chosen.
      - {from: went_left, group: left}
      - {from: went_right, group: right}
    rates: {groups: [left, right], alpha: 0.03}
    plasticity:
      pre: cues
      post: motor
      reward: reward
      trace: 50ms
      potentiation: 0.03
      depression: 0
      learning_rate: 0.3
      min_gain: 0
      max_gain: 3

outputs:
  rates: brain.rates
