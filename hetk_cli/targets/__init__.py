"""What is to be predicted.

- `targets` holds a column of values with its weights, groups and times, and `units` says which of
  its rows may inform which.
- `kinds` says what every kind of target must answer. `classes` and `numbers` have the kinds, and
  `registry` finds the one for a table.
- `scores`, `metrics` and `families` are what the kinds answer with.
"""
