"""The files that a sweep keeps, written whole or not at all."""
