# Forecasts a quadrotor's gyro 50 ms ahead: least squares on lags and on a cell that stays random.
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
  lags:
    op: history
    from: scaled
    lags: [0ms, 1ms, 2ms, 3ms, 4ms, 6ms, 8ms, 12ms, 16ms, 24ms, 32ms, 48ms, 64ms]
  core: {op: cfc, from: scaled, units: 32, input_gain: 3, tau_max: 100ms}
  features: {op: concat, from: [lags, core]}
  readout: {op: rls, from: features, target: gyro, horizon: 50ms, forgetting: 0.9999}

outputs:
  prediction: readout
