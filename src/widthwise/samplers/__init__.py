"""Posterior samplers and their diagnostics. They know nothing of files or config."""
