"""A kernel and targets become coefficients."""
