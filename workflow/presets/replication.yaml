# The run behind docs/findings.md: a few hours on two cores.
device: cpu
samplers: [collapsed]
generators:
  rbf: [0.5, 2]
  arcsin: [2]
  arccos: [2]
weight_variances: [2]
keep_draws:
  1: 1000
  21: 150
