# Learns the torque that a motion takes. It knows nothing of the arm but that it has three joints.
version: 1
period: 1ms

inputs: # angles, speeds and accelerations
  desired: {size: 9, min: -500, max: 500}
  measured: {size: 9, min: -500, max: 500}
  applied: {size: 3, kind: target, min: -80, max: 80}

nodes:
  scaled: {op: scale, from: desired, by: [1, 1, 1, 0.3, 0.3, 0.3, 0.1, 0.1, 0.1]}
  bends: {op: dense, from: scaled, units: 96, activation: tanh}
  features: {op: concat, from: [scaled, bends]}
  dynamics: {op: rls, from: features, target: applied, forgetting: 0.999}

outputs:
  torque: {from: dynamics, min: -60, max: 60}

learn:
  inputs: {desired: measured}
