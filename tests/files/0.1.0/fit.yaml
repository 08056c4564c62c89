# Least squares with three label channels and a horizon, behind a warm-up.
version: 1
period: 1ms
inputs:
  x: {columns: [a, b, c]}
  label: {size: 3, kind: target}
nodes:
  scaled: {op: standardize, from: x, warm_up: 300ms}
  lags: {op: history, from: scaled, lags: [0ms, 1ms, 4ms]}
  fit: {op: rls, from: lags, target: label, horizon: 5ms}
  raw: {op: rls, from: x, target: label, forgetting: 0.999, prior: 1e6}
outputs: {fit: fit, raw: raw, scaled: scaled}
