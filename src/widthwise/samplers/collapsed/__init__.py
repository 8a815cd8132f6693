"""The sampler with the output layer integrated out; docs/samplers.md derives it."""
