"""The NNGP on its own: regression at any size, and classification."""
