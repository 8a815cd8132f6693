"""Kernels, networks and GP regression: arrays in, arrays out."""
