"""What scores become besides a prediction: probabilities, a decision, an interval.

Each is learnt from held-out scores: those of training rows, by a model that never saw them.
"""
