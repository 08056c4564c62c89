# What tools/soak.py runs and edits: every op, in a model that is small enough for 1 kHz on part of a core.
version: 1
period: 1ms
seed: 2024

plugins:
  # It declares the inputs desired, measured, applied and error, and reads the output torque.
  arm: {use: arm, payload: 0.7, payload_from: 8s}

nodes:
  # A policy drives the arm, and a forecast adds the torque that it lacks.
  policy: {op: onnx, file: policy.onnx, from: desired}
  missing: {op: formula, of: applied - policy}
  correction: {op: forecast, from: desired, target: missing}
  corrected: {op: formula, of: policy + share * correction, constants: {share: 1.0}}

  # Banks learn each joint by itself.
  angles: {op: gather, from: measured, channels: [0, 1], names: [shoulder, elbow]}
  speeds: {op: derivative, from: angles}
  smooth: {op: low_pass, from: speeds, cutoff: 30Hz}
  lagged: {op: history, from: [angles, smooth], length: 3}
  fits: {op: rls, from: lagged, target: angles, horizon: 5ms, per_channel: true, forgetting: 0.9995}
  trends: {op: forecast, from: angles, target: angles, horizon: 20ms, per_channel: true, every: 10ms}

  # A slow planner moves a point of its own after the shoulder, through dynamics that it learns.
  point: {op: previous, from: moved, size: 1, every: 20ms}
  plan: {op: mppi, from: point, next: next, cost: cost, min: -1, max: 1, horizon: 200ms, every: 20ms}
  step: {op: formula, of: 0.05 * plan, every: 20ms}
  moved: {op: add, from: [point, step], every: 20ms}
  dynamics: {op: rls, from: plan, target: step, every: 20ms}
  next: {op: formula, of: point + dynamics, every: 20ms}
  cost: {op: formula, of: "(next - angles[shoulder])^2", every: 20ms}

  # Gradients train a network of each kind of layer, beside the ticks.
  gait: {op: phase, period: 2Hz}
  tilt: {op: slice, from: measured, size: 4}
  down: {op: gravity, from: tilt, order: wxyz}
  drift: {op: integrator, from: smooth, min: -1, max: 1}
  seen: {op: concat, from: [measured, gait.sin, down, drift]}
  scaled: {op: standardize, from: seen}
  lines: {op: conv1d, from: scaled, channels: 2, filters: 4, kernel: 3, activation: elu}
  patches: {op: conv2d, from: lines, channels: 1, height: 4, filters: 2, kernel: 2}
  even: {op: layer_norm, from: patches, positions: 2}
  memory: {op: lstm, from: even, units: 8}
  gated: {op: gru, from: memory, units: 8}
  liquid: {op: cfc, from: gated, units: 8}
  leaky: {op: cfc_gated, from: liquid, units: 8}
  level: {op: rms_norm, from: leaky}
  gains: {op: constant, size: 8, values: 1}
  weighed: {op: combine, from: [level, gains], function: mul}
  bent: {op: activation, from: weighed, function: softsign}
  guess: {op: dense, from: bent, units: 2}

  # Each kind of spiking node feels the motion.
  nerves: {op: dense, from: measured, units: 100, activation: crelu, bias: false}
  touch: {op: scale, from: nerves, by: 0.2}
  brain:
    op: lif
    generate: {neurons: 2000, groups: {sensory: 100, inter: 1800, motor: 100}}
    floor: -2
    synapse_scale: 0.005
    baseline_max: 0.06
    noise: {kicks: 40, amount: 0.42}
    drive: {from: touch, group: sensory}
    rates: {groups: [sensory, inter, motor]}
  readout: {op: sparse, from: brain.spikes, units: 2}
  light: {op: reduce, from: nerves, function: mean}
  circuit:
    op: lif_exp
    refractory_rule: nest
    rest: -65
    reset: -65
    threshold: -50
    tau: 10ms
    synapse_tau: 2ms
    capacitance: 250
    first_voltage: {min: -65, max: -50}
    populations: {pyramidal: 200, basket: {size: 50, tau: 6ms}}
    projections:
      - {from: pyramidal, to: basket, probability: 0.1, weight: {mean: 60, sd: 10}, delay: 1ms}
      - {from: basket, to: pyramidal, indegree: 10, weight: -90, delay: {mean: 1ms, sd: 0.3ms}}
    poisson: {sources: 1000, rate: 6, weight: 30}
    drive: {from: light, group: pyramidal}
    rates: {groups: [pyramidal, basket]}
  firing: {op: spiking_layer, from: nerves, size: 100, r: 5}
  charge: {op: voltage_layer, from: firing}

outputs:
  torque: {from: corrected, min: -30, max: 30, fallback: 0}
  error_mrad: error
  fits: fits
  trends: trends
  path: plan.path
  guess: guess
  readout: readout
  brain_rates: brain.rates
  circuit_rates: circuit.rates
  charge: charge

learn:
  - {inputs: {desired: measured}, output: guess, target: smooth, window: 8ms, every: 20ms, delay: 20ms, learning_rate: 0.001}
  - {output: readout, target: angles, every: 10ms}
