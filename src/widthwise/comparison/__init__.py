"""Finite networks against the NNGP on a user's table."""
