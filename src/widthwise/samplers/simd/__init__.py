"""Arithmetic on several numbers at once, for every compiled sampler."""

LANES = 8  # the float64 values in a 512-bit register
