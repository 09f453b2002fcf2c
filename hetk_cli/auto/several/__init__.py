"""`auto` on several targets. See docs/several-targets.md, and start at `stacking`.

Each target has a stack of its own. Related ones start from a `shared_metric`, and at the end each
does some `borrowing` from the others' predictions.
"""
