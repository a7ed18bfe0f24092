"""FLUID: Training-Free Face De-identification via Latent Identity Substitution.

Start at `algorithm.py`, which is the paper's Algorithm 1. Equation numbers are the paper's.
"""
