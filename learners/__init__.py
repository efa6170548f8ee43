"""Packing, log-probabilities, losses and optimiser state. Imports no Ray."""
