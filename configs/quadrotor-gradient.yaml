# Forecasts a quadrotor's gyro 50 ms ahead, by gradients alone: a cell trained on replayed windows.
version: 1
period: 1ms

inputs:
  sensors:
    columns: [gyro_x, gyro_y, gyro_z, acc_x, acc_y, acc_z, motor_m1, motor_m2, motor_m3, motor_m4]
    # Twice the full scale, so a reading outside this is a fault.
    min: [-4000, -4000, -4000, -32, -32, -32, 0, 0, 0, 0]
    max: [4000, 4000, 4000, 32, 32, 32, 131070, 131070, 131070, 131070]

nodes:
  gyro: {op: slice, from: sensors, size: 3}
  # A Crazyflie's full scale, in deg/s, g and PWM. Unlike a warm-up, that holds for any flight.
  scaled:
    op: standardize
    from: sensors
    low: [-2000, -2000, -2000, -16, -16, -16, 0, 0, 0, 0]
    high: [2000, 2000, 2000, 16, 16, 16, 65535, 65535, 65535, 65535]
  core: {op: cfc, from: scaled, units: 64, input_gain: 3, tau_min: 1ms, tau_max: 50ms}
  features: {op: concat, from: [scaled, core]}
  head: {op: dense, from: features, units: 3, init: zero}
  forecast: {op: scale, from: head, by: 2000}

outputs:
  prediction: forecast

learn:
  output: forecast
  target: gyro
  horizon: 50ms
  window: 32ms
  replay: {length: 30s, windows: 4}
  every: 2ms
  learning_rate: 0.0015
