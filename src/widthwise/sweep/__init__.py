"""The config and its expansion into jobs. Every Slurm job loads this, so it imports no JAX."""
