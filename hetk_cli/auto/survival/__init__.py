"""`auto` on a time to an event. See docs/survival.md, and start at `stacking`.

A subject's hazard is a *baseline*, which all share, times exp(its log-risk). With the baseline's
integral as the exposure, the event is a Poisson count (Holford, 1980; Laird and Olivier, 1981), so
auto's usual members learn the log-risk. `intervals` has the baseline, and `predictor` the result.
"""
