# AdamW on replayed windows with rollback, two streams, a plugin, and an output with a rate.
version: 1
period: 1ms
batch: 2
plugins:
  wave: {use: signal, size: 1, shape: sine, frequency: 3}
inputs:
  x: {columns: [a, b, c], min: -100, max: 100}
  label: {size: 3, kind: target}
nodes:
  scaled: {op: standardize, from: x, warm_up: 100ms}
  both: {op: concat, from: [scaled, wave]}
  core: {op: cfc_gated, from: both, units: 4, backbone_units: 6}
  features: {op: concat, from: [scaled, core]}
  norm: {op: rms_norm, from: core}
  head: {op: dense, from: features, units: 3}
outputs:
  head: head
  norm: norm
  command: {from: head, min: -3, max: 3, max_rate: 20}
learn:
  output: head
  target: label
  horizon: 5ms
  window: 4ms
  replay: {length: 50ms, windows: 4}
  every: 4ms
  delay: 3ms
  learning_rate: 0.01
  rollback: 200ms
