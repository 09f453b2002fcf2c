"""How sure a model is: probabilities, thresholds, predictive distributions and the bootstrap.

Each is learnt from held-out scores: those of training rows, by a model that never saw them.
"""
