version: 1
period: 1ms
inputs:
  motion: {columns: [position, velocity]}
  force: {size: 1, kind: target}
nodes:
  scaled: {op: standardize, from: motion, clip: 20}
  lags: {op: history, from: scaled, lags: [0ms, 1ms, 2ms, 4ms, 8ms, 16ms, 32ms]}
  core: {op: cfc, from: scaled, units: 64}
  features: {op: concat, from: [lags, core]}
  late: {op: history, from: force, lags: 100ms}
  readout: {op: rls, from: features, target: late, horizon: 100ms, forgetting: 0.9995, prior: 1e6}
outputs:
  prediction: readout
