"""The sampler for tables of hundreds to thousands of rows; docs/samplers.md explains its moves."""
