"""Gaussian processes whose kernel is learnt: the `auto` model, and the `learnt` encoding.

Five ideas have a module each: `kernel`, `likelihoods`, `inference`, `members` and `stack`.
"GPML" is Rasmussen and Williams, Gaussian Processes for Machine Learning, MIT Press, 2006.
"""
