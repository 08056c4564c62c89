version: 1
period: 1ms
inputs:
  sensors: {columns: [gyro_x, gyro_y, gyro_z, acc_x, acc_y, acc_z, motor_m1, motor_m2, motor_m3, motor_m4]}
nodes:
  gyro: {op: slice, from: sensors, size: 3}
  scaled_gyro: {op: standardize, from: gyro, clip: 20}
  scaled: {op: standardize, from: sensors, clip: 20}
  core: {op: cfc, from: scaled, units: 64}
  features: {op: concat, from: [scaled, core]}
  head: {op: dense, from: features, units: 3, init: zero}
  forecast: {op: scale, from: head, undo: scaled_gyro}
outputs:
  prediction: forecast
learn:
  output: forecast
  target: gyro
  horizon: 50ms
  window: 32ms
  replay: {length: 30s, windows: 16}
  every: 8ms
  learning_rate: 0.003
