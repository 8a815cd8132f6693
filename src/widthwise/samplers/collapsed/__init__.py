"""The sampler with the output layer integrated out; docs/collapsed.md derives it."""
