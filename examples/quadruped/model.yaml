version: 1
period: 20ms
x-robot: &robot [FL_hip, FL_thigh, FL_calf, FR_hip, FR_thigh, FR_calf, RL_hip, RL_thigh, RL_calf, RR_hip, RR_thigh, RR_calf]
x-policy: &policy [FR_hip, FR_thigh, FR_calf, FL_hip, FL_thigh, FL_calf, RR_hip, RR_thigh, RR_calf, RL_hip, RL_thigh, RL_calf]
x-pose: &pose {pose: [-0.1, 0.9, -1.8, 0.1, 0.9, -1.8, -0.1, 0.9, -1.8, 0.1, 0.9, -1.8]}

inputs:
  velocity: 3
  gyro: 3
  orientation: {columns: [w, x, y, z]}
  angle: {columns: *robot}
  speed: {columns: *robot}
  torque: {columns: *robot}
  command: {columns: [forward, left, yaw]}

nodes:
  measured: {op: gather, from: [velocity, gyro], channels: [0, 1, 5]}
  lag: {op: formula, of: command - measured}
  drift: {op: integrator, from: lag, gain: 0, min: -0.5, max: 0.5}
  asked: {op: add, from: [command, drift]}
  down: {op: gravity, from: orientation, order: wxyz}
  bend: {op: formula, of: angle - pose - lift, constants: *pose}
  bends: {op: gather, from: bend, channels: *policy}
  speeds: {op: gather, from: speed, channels: *policy}
  last_action: {op: previous, from: policy, names: *policy}
  observation: {op: concat, from: [velocity, gyro, down, bends, speeds, last_action, asked]}
  policy: {op: onnx, file: go1_policy.onnx, from: observation, names: *policy}
  action: {op: gather, from: policy, channels: *robot}
  pull: {op: formula, of: pose + lift + 0.5 * action - angle, constants: *pose}
  last_target: {op: previous, output: target, start: [-0.1, 0.9, -1.8, 0.1, 0.9, -1.8, -0.1, 0.9, -1.8, 0.1, 0.9, -1.8]}
  delivered: {op: formula, of: torque / 35}
  shortfall: {op: formula, of: last_target - angle - delivered}
  help: {op: rls, from: pull, target: shortfall, per_channel: true, forgetting: 0.99, prior: 1}
  lift: {op: formula, of: 0 * angle}
  aim: {op: formula, of: angle + pull + help}

outputs:
  target: {from: aim, columns: *robot}
learn: {inputs: {pull: delivered}}
stream: {}
