# Both kinds of network, and a quantised sparse readout that SGD trains.
version: 1
period: 1ms
inputs:
  x: {columns: [a, b, c]}
  label: {size: 3, kind: target}
  reward: {size: 1, kind: event}
nodes:
  touch: {op: scale, from: x, by: 0.05}
  net:
    op: lif
    generate: {neurons: 40, degree: 6, groups: {in: 3, pre: 15, post: 15}}
    synapse_scale: 0.01
    baseline_max: 0.2
    noise: {kicks: 3, amount: 0.5}
    drive: {from: touch, group: in}
    rates: {groups: [pre, post]}
    plasticity: {pre: pre, post: post, reward: reward}
  fly:
    op: lif_exp
    generate: {neurons: 30, degree: 6, weight: 40, groups: {in: 8, rest: 22}}
    activate: {group: in, rate: 150}
    rates: {groups: [in, rest]}
  wide: {op: sparse, from: net.spikes, units: 4, factors: 5, quantize: 255}
  head: {op: dense, from: wide, units: 3, quantize: 64}
outputs: {head: head, net_rates: net.rates, fly_rates: fly.rates}
learn:
  output: head
  target: label
  every: 2ms
  optimizer: sgd
  momentum: 0.5
  learning_rate: 0.01
  rollback: 100ms
