# A cart-pole learns to swing up, from nothing, in real time. There is no policy: at each tick the
# planner tries 256 futures through the dynamics that it has learned so far.
version: 1
period: 20ms
seed: 1

inputs:
  state: {columns: [position, angle, speed, spin]} # the angle is from upright

plugins:
  # It also feeds `change`, of the two speeds since the last tick, and reads the output `force`.
  plant: {use: cartpole, report: 1}

nodes:
  plan: {op: mppi, from: state, next: next, cost: cost, min: -10, max: 10, horizon: 1200ms}

  # What is learned: how the two speeds change.
  sine: {op: formula, of: "sin(state[angle])"}
  cosine: {op: formula, of: "cos(state[angle])"}
  speeds: {op: slice, from: state, start: 2}
  situation: {op: concat, from: [sine, cosine, speeds, plan]}
  scaled: {op: scale, from: situation, spread: [1, 1, 5, 10, 10]}
  bends: {op: dense, from: scaled, units: 96, activation: tanh}
  features: {op: concat, from: [scaled, bends]}
  dynamics: {op: rls, from: features, target: change, horizon: 20ms}

  # What is known: that positions follow from speeds.
  places: {op: slice, from: state, size: 2}
  new_places: {op: formula, of: places + 0.02 * (speeds + dynamics / 2)}
  new_speeds: {op: formula, of: speeds + dynamics}
  next: {op: concat, from: [new_places, new_speeds], names: [position, angle, speed, spin]}

  cost:
    op: formula
    of: "1 - cos(next[angle]) + 0.1 * next[position]^2 + 0.003 * next[spin]^2
         + 10 * max(abs(next[position]) - 1.4, 0)"

outputs:
  force: {from: plan, min: -10, max: 10}
  path: plan.path
  planned_cost: plan.cost
  samples: plan.samples
  first_held: held
