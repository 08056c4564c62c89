# A spiking network and a cell in one tick, with no input needed. The network's own noise makes the
# rate of its motor group wander, and the cell learns to forecast that 10 ms ahead.
version: 1
period: 1ms

inputs:
  touch: 8

nodes:
  encoder: {op: dense, from: touch, units: 200, activation: tanh, bias: false}
  brain:
    op: lif
    generate: {neurons: 5000, groups: {sensory: 200, relay: 400, motor: 50}}
    synapse_scale: 0.005
    baseline_max: 0.06
    noise: {kicks: 100, amount: 0.42}
    drive: {from: encoder, group: sensory}
    rates: {groups: [sensory, relay, motor]}
  scaled: {op: standardize, from: brain.rates, warm_up: 1s, floor: 0.5}
  core: {op: cfc, from: scaled, units: 32}
  norm: {op: rms_norm, from: core}
  head: {op: dense, from: norm, units: 1, init: zero}
  motor: {op: slice, from: scaled, start: 2}

outputs:
  forecast: head
  rates: brain.rates

learn:
  output: head
  target: motor
  horizon: 10ms
  window: 16ms
  replay: {length: 10s, windows: 8}
  every: 8ms
  delay: 4ms
  clip: 1
