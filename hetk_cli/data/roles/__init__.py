"""What a table holds besides its features: the target, weights, times, groups and test rows."""
