# An arm's hand follows a figure of eight. The model knows the links' lengths, and no dynamics.
version: 1
period: 20ms

inputs:
  angles: {columns: [shoulder, elbow]}
  speeds: 2
  phase: 1 # of the figure, in radians

nodes:
  state: {op: concat, from: [angles, speeds, phase], names: [q0, q1, w0, w1, phase]}
  plan: {op: mppi, from: state, next: next, cost: cost, min: [-1, -1], max: 1, horizon: 320ms}

  # A rollout varies `state`, so these read that, and not the inputs.
  q: {op: slice, from: state, size: 2}
  w: {op: slice, from: state, start: 2, size: 2}
  sines: {op: formula, of: sin(q)}
  cosines: {op: formula, of: cos(q)}
  situation: {op: concat, from: [sines, cosines, w, plan]}
  scaled: {op: scale, from: situation, spread: [1, 1, 1, 1, 10, 10, 1, 1]}
  bends: {op: dense, from: scaled, units: 96, activation: tanh}
  features: {op: concat, from: [scaled, bends]}
  speeds_before: {op: previous, from: speeds}
  change: {op: formula, of: speeds - speeds_before}
  dynamics: {op: rls, from: features, target: change, horizon: 20ms}

  new_q: {op: formula, of: q + 0.02 * (w + dynamics / 2)}
  new_w: {op: formula, of: w + dynamics}
  new_phase: {op: formula, of: "state[phase] + 0.02 * 2 * pi / 4"}
  next: {op: concat, from: [new_q, new_w, new_phase], names: [q0, q1, w0, w1, phase]}

  # The hand's distance from its goal.
  cost:
    op: formula
    of: "sqrt((0.4 * (cos(next[q0]) + cos(next[q0] + next[q1])) - 0.45 - 0.1 * sin(2 * next[phase]))^2
            + (0.4 * (sin(next[q0]) + sin(next[q0] + next[q1])) - 0.25 * sin(next[phase]))^2)"

outputs:
  motors: {from: plan, min: -1, max: 1}
  path: plan.path
