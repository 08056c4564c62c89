# The model of version1.safetensors, which it saved after 42 ticks of version1.csv, with an update
# in flight. The folder 0.1.0 has the other kinds of tensor.
version: 1
period: 1ms
inputs:
  x: {columns: [a, b]}
  measured: 2
  reward: {size: 1, kind: event}
  label: {size: 2, kind: target}
  touch: 2
nodes:
  net:
    op: lif
    generate: {neurons: 24, degree: 6, groups: {in: 2, pre: 10, post: 10}}
    baseline_max: 0.2
    noise: {kicks: 3, amount: 0.5}
    drive: {from: touch, group: in}
    stimulate: {from: reward, group: post, amount: 0.1}
    rates: {groups: [pre, post]}
    plasticity: {pre: pre, post: post, reward: reward}
  scaled: {op: standardize, from: x, warm_up: 60ms}
  lags: {op: history, from: scaled, lags: [0ms, 3ms]}
  rates: {op: scale, from: net.rates, by: 0.01}
  features: {op: concat, from: [lags, rates]}
  core: {op: cfc, from: features, units: 3}
  norm: {op: layer_norm, from: core}
  head: {op: dense, from: norm, units: 2}
  fit: {op: rls, from: lags, target: label, horizon: 2ms, prior: 1}
outputs: {head: head, fit: fit, rates: net.rates}
learn:
  inputs: {x: measured}
  output: head
  target: label
  horizon: 2ms
  window: 4ms
  replay: {length: 10ms, windows: 2}
  every: 4ms
  delay: 3ms
