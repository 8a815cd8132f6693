# The full factorial of Yao et al. (2022): 12 generators x 200 datasets x 2 activations x 4 priors
# x 8 widths = 153,600 fits, cross-checks of them at narrow widths, and the paper's other studies.
# A preset, a --configfile and --config override it, in that order.
# A list or `generators` is replaced whole; the other sections are merged key by key.

# docs/studies.md describes each; `all` is this list. If a preset or override changes the main sweep and
# none names `studies`, only `widths` runs. An override that sets a study's section and names no `studies`
# switches that study on.
studies:
  - widths
  - data_likelihood
  - spectra
  - filtered_networks
  - filtered_data
  - mismatch
  - wide
  - real_data
  - gp_correspondence
  - controls
  - best_width
  - heavy_tails

# --- What is fitted. Adding a value samples only the new fits. ---

plugins: [] # Python files with activations or generators of your own; see docs/extending.md

seed: 0
datasets: 200 # for each generator

generators:
  rbf: [0.5, 1, 1.5, 2] # lengthscales, at unit variance
  arcsin: [0.5, 1, 1.5, 2] # variances; the limit of erf networks
  arccos: [0.5, 1, 1.5, 2] # variances; the limit of ReLU networks
  # matern12, matern32 and matern52 take lengthscales too, and teacher_network its numbers of units.

data:
  train_points: 20 # uniform on [-3, -1] and [1, 3]; x = 0 is added
  test_points: 100 # uniform on [-3, 3]
  grid_points: 200 # evenly spaced on [-3, 3]
  noise_sd: 0.1 # of the data, and of every model's likelihood
# A list here makes a factor of the main sweep and of `controls`. Null keeps the one value above, and one input.
train_points: null
noise_sds: null
inputs: null

activations: [erf, relu] # also tanh, gelu, leaky_relu
# With `infer` in this list, a network and its NNGP each integrate over both variances and the noise.
weight_variances: [0.5, 1, 1.5, 2]
# `tied` sets each bias variance to its weight variance. A list is crossed with the weight
# variances, those of the arcsin and arccos generators too.
bias_variances: tied
# In `widths`, `controls`, `best_width` and `real_data`. relevance infers a variance per input, and student gives the
# output weights heavy tails.
priors: [gaussian]
widths: [2, 3, 5, 10, 20, 50, 100, 200]
depths: [1] # hidden layers, in `widths` and `real_data`; above 1 needs nuts or hmc

# --- How it is sampled. Changing a setting makes new fits and keeps the old. ---

samplers: [nuts] # any of nuts, collapsed and hmc
# NUTS can miss modes at narrow widths, so up to this width `collapsed` fits every dataset too, and the
# figures and summaries show its fits. 0 is off.
cross_check_up_to: 5
# At widths 1 and 2, quadrature gives the exact posterior of this many datasets of each cell. 0 is off.
quadrature_datasets: 5

nuts:
  chains: 4
  warmup: 10000
  draws: 40000 # per chain, before thinning
  thin: 5
  target_accept: 0.8
  max_tree_depth: 10
  target_ess: null # a number stops each fit once its worst probe has this ESS and R-hat <= 1.01

collapsed: # always on CPU, with 8 chains
  target_ess: 400 # a fit stops once its worst probe has this ESS and R-hat <= 1.01
  max_sweeps: 100000 # or at this many passes over its units
  temper_up_to: 10 # width
  log_evidence: false # estimating it costs several times the fit

hmc: # always on CPU; the sampler for tables of hundreds of rows, and for `infer`
  chains: 4
  target_ess: 400 # a fit stops once its worst probe has this ESS and R-hat <= 1.01
  max_iterations: 100000 # or at this many iterations per chain
  max_minutes: 3 # or after this much work, as modelled for one core; null is no limit

# Draws stored and scored for a fit, over all its chains: a number, `all`, or a mapping from the
# smallest width that a number applies to, as in {1: 1000, 21: 150}. Diagnostics see every thinned draw.
keep_draws: 1000

# --- The other studies. Each takes the main sweep's factors, except those that its section sets:
# generators, activations, weight_variances, widths, datasets (at most the main sweep's), samplers and
# keep_draws, as far as they apply. Null goes back to the main sweep's. Shared fits are sampled once. ---

data_likelihood:
  generators: {rbf: [0.5, 2], arcsin: [2], arccos: [2]}
  weight_variances: [2]
  widths: [2, 5, 10, 50, 200]
  draws: 20000 # datasets from each prior

spectra:
  generators: {rbf: [0.5, 2]}
  weight_variances: [2]
  widths: [2, 5, 10, 50, 200]
  draws: 20000 # functions from each prior

filtered_networks:
  generators: {rbf: [0.5], arccos: [2]}
  weight_variances: [2]
  thresholds: [0, 0.5, 0.8, 0.9, 0.93, 0.97] # shares of the frequencies removed; 0 always runs

filtered_data:
  generators: {rbf: [0.5]}
  weight_variances: [2]
  widths: [5, 10, 50]
  thresholds: [0, 0.93, 0.97]

wide:
  generators: {rbf: [0.5]}
  weight_variances: [2]
  widths: [10, 50, 200, 1000, 5000]
  datasets: 50
  samplers: [collapsed]
  keep_draws: 150

real_data:
  # Also concrete, wine and yacht; the large kin8nm, power, naval and protein; and your own, as in
  # {name: houses, file: houses.csv, target: price, drop: [id]}.
  tables: [boston, energy_heating, energy_cooling, sic97]
  splits: 5 # each holds out a tenth of the rows for testing
  splits_of: {} # other numbers for some tables, as in {boston: 20}
  student_noise: [] # the tables whose models allow for outliers, as in [boston]
  standard_splits: false # true takes the splits that the literature reports on
  # Each network and its NNGP infer their own priors. With `mse`, the paper's procedure, or with `nll`, the
  # NNGP chooses a prior on validation rows and the networks inherit it, which is unfair to them.
  select_by: infer
  input_scaling: none # fan_in divides the first layer's weight variance by the number of inputs
  minutes_a_fit: null # shortens the sampler's run to fit this time on one CPU core

gp_correspondence:
  weight_variances: [2]
  widths: [2, 5, 20, 200]
  inputs: [-1, 2]
  draws: 10000 # networks

controls: # fits under `infer`, for the last curve of the figure `controls`
  generators: {rbf: [0.5, 2]}
  widths: [10, 50, 200]
  datasets: 50
  samplers: [hmc]

best_width:
  generators: {rbf: [2], teacher_network: [3]}
  activations: [relu]
  weight_variances: [2, infer]
  widths: [6, 20, 60]
  train_points: [10, 32, 100, 320]
  noise_sds: [0.3]
  inputs: [1, 8]
  datasets: 20
  samplers: [hmc]
  keep_draws: 400

heavy_tails: # fits each of these under the `gaussian` prior and under `student`
  generators: {rbf: [0.5, 2]}
  weight_variances: [2]
  widths: [10, 50, 200]
  datasets: 20
  samplers: [hmc]

# --- Where it runs. Changing these samples nothing. ---

results: results # point this at scratch space on a cluster
name: null # the run's folder in results; by default the preset's name, or `paper`
device: gpu # gpu, cpu, or auto for a GPU where a job finds one
engine: auto # of NUTS: packed on a GPU and numpyro on a CPU, unless you name one
block_size: auto # fits per file, and per job on a CPU
checkpoint_seconds: 300

slurm: # null leaves the choice to the cluster
  account: null
  partition: null
  qos: null
  constraint: null
  # A job that asks for a GPU takes each of these four that is set, in place of the one above.
  gpu_account: null
  gpu_partition: null
  gpu_qos: null
  gpu_constraint: null
  gpu_type: null # as in sbatch --gpus=TYPE:1
  max_minutes: 240 # no job asks for longer; one that needs more checkpoints and requeues itself
