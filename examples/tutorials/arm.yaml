# The policy drives a simulated arm, which picks up 1 kg after 4 s.
version: 1
period: 2ms

plugins:
  # It stands in for the robot: it writes the inputs, and adds `torque` to its own PD control.
  arm: {use: arm, payload: 1, payload_from: 4s}

nodes:
  policy: {op: onnx, file: policy.onnx, from: desired}

outputs:
  torque: {from: policy, min: -30, max: 30, fallback: 0}
  error_mrad: error
