"""A table becomes arrays, learnt on training rows."""
