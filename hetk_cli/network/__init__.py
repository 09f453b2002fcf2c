"""A small ReLU network on `Features`, with a piecewise-linear embedding of each number.

See Gorishniy, Rubachev and Babenko, On Embeddings for Numerical Features in Tabular Deep Learning,
NeurIPS 2022.

A deep-learning framework would multiply the size of an install.
"""
