# A few minutes on two cores. It shows every stage at work; it is too small and too short to cite.
device: cpu
datasets: 6
generators:
  rbf: [0.5]
  arccos: [2]
weight_variances: [2]
widths: [2, 5, 10, 50]
quadrature_datasets: 2
nuts:
  warmup: 200
  draws: 600
  thin: 1
