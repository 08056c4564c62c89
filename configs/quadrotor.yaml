version: 1
period: 1ms
inputs:
  sensors: {columns: [gyro_x, gyro_y, gyro_z, acc_x, acc_y, acc_z, motor_m1, motor_m2, motor_m3, motor_m4]}
nodes:
  gyro: {op: slice, from: sensors, size: 3}
  scaled: {op: standardize, from: sensors, clip: 20}
  lags: {op: history, from: scaled, lags: [0ms, 2ms, 5ms, 10ms, 20ms, 40ms, 80ms]}
  core: {op: cfc, from: scaled, units: 64, input_gain: 0.3, recurrent_gain: 0.5}
  features: {op: concat, from: [lags]}
  readout: {op: rls, from: features, target: gyro, horizon: 50ms, forgetting: 0.9998, prior: 100}
outputs:
  prediction: readout
