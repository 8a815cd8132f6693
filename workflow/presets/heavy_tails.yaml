# Whether Student-t output weights let a wide network keep a narrow one's gain, on two of the paper's generators.
device: cpu
studies: [heavy_tails]
hmc:
  max_minutes: 0.2
