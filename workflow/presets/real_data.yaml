# The run behind the real-data section of docs/findings.md: about five hours of one core.
# Networks, the ladder of NNGPs and the Matérn GP each infer their own priors, on the literature's splits.
device: cpu
studies: [real_data]
hmc: {chains: 2}

real_data:
  tables: [boston, concrete, energy_heating, wine, yacht, kin8nm, power, naval, protein]
  splits: 20
  splits_of: {kin8nm: 1, power: 1, naval: 1, protein: 1}
  standard_splits: true
  priors: [relevance]
  student_noise: [boston, concrete, energy_heating, yacht, naval] # as `compare` chooses on their training rows
  samplers: [hmc]
  activations: [relu]
  widths: [10, 50]
  minutes_a_fit: 0.1 # though every chain makes at least 450 iterations
  keep_draws: 600
