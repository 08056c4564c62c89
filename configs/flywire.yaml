# The whole-fly model of Shiu et al., Nature 634:210 (2024), with its published values. It needs two
# files from FlyWire Codex, in the folder that --data names; docs/whole-fly.md says which.
version: 1
period: 1ms

nodes:
  brain:
    op: lif_exp
    edges: connections.csv.gz
    neurons: classification.csv.gz
    inhibitory: [GABA, GLUT]
    groups:
      activated: {class: gustatory}
      motor: {super_class: motor}
      descending: {super_class: descending}
    step: 0.1ms
    rest: -52
    reset: -52
    threshold: -45
    tau: 20ms
    synapse_tau: 5ms
    refractory: 2.2ms
    delay: 1.8ms
    synapse_scale: 0.275
    kick: 68.75
    activate: {group: activated, rate: 150}
    rates: {groups: [activated, descending, motor]}

outputs:
  rates: {from: brain.rates, columns: [activated_hz, descending_hz, motor_hz]}
