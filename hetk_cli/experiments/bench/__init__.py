"""Benchmarks: our kernels and solvers beside their peers, on the same data and cores."""
