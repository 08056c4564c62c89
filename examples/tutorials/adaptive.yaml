# As arm.yaml, with a learner that adds the torque that the policy lacks.
version: 1
period: 2ms

plugins:
  arm: {use: arm, payload: 1, payload_from: 4s}

nodes:
  policy: {op: onnx, file: policy.onnx, from: desired}
  missing: {op: formula, of: applied - policy}
  correction: {op: forecast, from: desired, target: missing}
  corrected: {op: formula, of: policy + correction}

learn:
  inputs: {desired: measured}

outputs:
  torque: {from: corrected, min: -30, max: 30, fallback: 0}
  error_mrad: error
