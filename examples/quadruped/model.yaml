# A published Go1 policy with all its glue, and a learner for each motor that makes up for its weakness.
version: 1
period: 20ms

x-robot: &robot [FL_hip, FL_thigh, FL_calf, FR_hip, FR_thigh, FR_calf, RL_hip, RL_thigh, RL_calf, RR_hip, RR_thigh, RR_calf]
x-policy: &policy [FR_hip, FR_thigh, FR_calf, FL_hip, FL_thigh, FL_calf, RR_hip, RR_thigh, RR_calf, RL_hip, RL_thigh, RL_calf]
x-pose: &pose [-0.1, 0.9, -1.8, 0.1, 0.9, -1.8, -0.1, 0.9, -1.8, 0.1, 0.9, -1.8] # in the robot's order

inputs:
  velocity: 3
  gyro: 3
  orientation: {columns: [w, x, y, z]}
  angle: {columns: *robot}
  speed: {columns: *robot}
  torque: {columns: *robot} # what the motors delivered
  command: {columns: [forward, left, yaw]}

nodes:
  down: {op: gravity, from: orientation, order: wxyz}
  bend: {op: formula, of: angle - pose, constants: {pose: *pose}}
  bends: {op: gather, from: bend, channels: *policy}
  speeds: {op: gather, from: speed, channels: *policy}
  last_action: {op: previous, from: policy, names: *policy}
  observation: {op: concat, from: [velocity, gyro, down, bends, speeds, last_action, command]}
  policy: {op: onnx, file: go1_policy.onnx, from: observation, names: *policy}
  action: {op: gather, from: policy, channels: *robot}

  # A sound motor gives 35 N m for each radian that it is from its target, so these torques are in radians.
  wanted: {op: formula, of: 0.5 * action - bend}
  delivered: {op: formula, of: torque / 35}
  last_target: {op: previous, output: target, start: *pose}
  shortfall: {op: formula, of: last_target - angle - delivered}
  help: {op: rls, from: wanted, target: shortfall, per_channel: true, forgetting: 0.97}
  last_help: {op: previous, from: help, size: 12}
  # What the learners have just missed is fed back, which carries the robot while they catch up.
  feedback: {op: formula, of: "clamp(shortfall - last_help, -1.5, 1.5) + 0.15 * (wanted - delivered)"}
  aim: {op: formula, of: angle + wanted + help + feedback}

outputs:
  # Where a motor saturates, its shortfall grows with its target. The limits keep that from winding up.
  target: {from: aim, columns: *robot, min: -20, max: 20, fallback: angle}

# Each learns the shortfall that went with a torque, and is asked for the one that will go with `wanted`.
learn: {inputs: {wanted: delivered}}

stream: {topics: {velocity: 20ms, command: 20ms, help: 20ms}}
