"""The pages of `evaluate` and `explain`, and their plots."""
