"""From posteriors to scores, and from scores to curves."""
