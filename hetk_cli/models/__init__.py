"""Estimators over the kernels and solvers, and the model file."""
