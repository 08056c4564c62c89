# What tools/demo runs. A simulated arm follows a path under PD control, and the model learns the
# torque that it needs from how it moves. A spiking network feels that motion, in the same tick.
version: 1
period: 1ms
seed: 2024

plugins:
  # It declares the inputs desired, measured, applied and error, and reads the output torque.
  arm: {use: arm, help_from: 2s, payload: 0.7, payload_from: 8s, report_every: 500ms}

nodes:
  # From angles, speeds and accelerations.
  dynamics: {op: forecast, from: desired, target: applied}

  nerves: {op: dense, from: measured, units: 500, activation: crelu, bias: false}
  touch: {op: scale, from: nerves, by: 0.2}
  brain:
    op: lif
    generate: {neurons: 20000, groups: {sensory: 500, inter: 19300, motor: 200}}
    floor: -2
    synapse_scale: 0.005
    baseline_max: 0.06
    noise: {kicks: 40, amount: 0.42}
    drive: {from: touch, group: sensory}
    rates: {groups: [sensory, inter, motor]}

outputs:
  rates: {from: brain.rates, columns: [sensory_hz, inter_hz, motor_hz]}
  error_mrad: error
  torque: {from: dynamics, min: -30, max: 30}

# It is asked about the motion that is desired, and learns from the one that was measured.
learn:
  inputs: {desired: measured}
