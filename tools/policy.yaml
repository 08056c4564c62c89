# A walking policy's usual shape, for timing. Its weights are random.
version: 1
period: 1ms
inputs: {observation: 48}
nodes:
  first: {op: dense, from: observation, units: 512, activation: elu}
  second: {op: dense, from: first, units: 256, activation: elu}
  third: {op: dense, from: second, units: 128, activation: elu}
  last: {op: dense, from: third, units: 12}
outputs: {action: last}
