"""Packs results with all that they rest on into a bundle, and checks such a bundle anywhere else."""
