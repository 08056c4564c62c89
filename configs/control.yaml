# The control tick that `neurotick bench` times: a cell that learns from each tick as it ends.
version: 1
period: 1ms

inputs:
  sensors: 21
  wanted: {size: 7, kind: target}

nodes:
  core: {op: cfc, from: sensors, units: 128}
  norm: {op: layer_norm, from: core}
  head: {op: dense, from: norm, units: 7}

outputs:
  torque: head

learn:
  output: head
  target: wanted
  weight_decay: 0.01
