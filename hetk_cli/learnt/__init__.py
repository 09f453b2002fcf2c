"""Gaussian processes whose kernel is learnt: the `auto` model, and the `learnt` encoding.

Five ideas have a module each: `kernel`, `likelihoods`, `inference`, `members` and `stacking`.
The members are a `gaussian_process`, `trees`, a `neural_network` and a `linear` model.
"GPML" is Rasmussen and Williams, Gaussian Processes for Machine Learning, MIT Press, 2006.
"""
