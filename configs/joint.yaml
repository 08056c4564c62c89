# Estimates the force on a robot joint from its motion, with labels that come 100 ms late.
# Lags of the velocity span inertia and viscous friction, and its sign spans dry friction.
version: 1
period: 1ms

# The ranges are far beyond any such joint's, so a reading outside them is a fault.
inputs:
  position: {size: 1, min: -10, max: 10} # m
  velocity: {size: 1, min: -10, max: 10} # m/s
  force: {size: 1, kind: target, min: -1e4, max: 1e4} # N

nodes:
  # Each is v / sqrt(v^2 + epsilon): a sign that is soft below 1 mm/s, or below 1 cm/s.
  sharp_sign: {op: rms_norm, from: velocity, epsilon: 1e-6}
  soft_sign: {op: rms_norm, from: velocity, epsilon: 1e-4}
  signs: {op: concat, from: [sharp_sign, soft_sign]}
  sign_lags: {op: history, from: signs, lags: [0ms, 4ms, 16ms]}
  velocity_lags:
    op: history
    from: velocity
    lags: [0ms, 1ms, 2ms, 3ms, 4ms, 6ms, 8ms, 12ms, 16ms, 24ms, 32ms]
  features: {op: concat, from: [position, velocity_lags, sign_lags]}
  # A log has each force beside its motion. A sensor that is itself late needs no such node.
  late_force: {op: history, from: force, lags: 100ms}
  readout: {op: rls, from: features, target: late_force, horizon: 100ms}

outputs:
  prediction: readout
