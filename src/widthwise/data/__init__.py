"""Synthetic datasets and users' tables."""
