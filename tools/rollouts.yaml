# The planner's benchmark: 4,096 rollouts of 64 steps through a 16-64-64-12 network, at 1 kHz.
version: 1
period: 1ms

inputs:
  state: 12

nodes:
  plan:
    op: mppi
    from: state
    next: next
    cost: [state_cost, action_cost]
    min: [-2, -2, -2, -2]
    max: 2
    rollouts: 4096
    horizon: 64ms
    precision: f16 # on a GPU's tensor cores
  situation: {op: concat, from: [state, plan]}
  first: {op: dense, from: situation, units: 64, activation: tanh}
  second: {op: dense, from: first, units: 64, activation: tanh}
  rate: {op: dense, from: second, units: 12}
  next: {op: formula, of: state + 0.02 * rate}
  state_cost: {op: formula, of: next^2}
  action_cost: {op: formula, of: 0.1 * plan^2}

outputs:
  action: plan
