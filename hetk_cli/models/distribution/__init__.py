"""The distribution of a true value around its prediction, learnt from held-out errors."""
