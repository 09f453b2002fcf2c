"""`auto` on a table of regular series. See docs/forecasting.md, and start at `stacking`.

- A `structure` is a Gaussian process over time, in state-space form: the `motion` of a level, plus
  regression on the `terms` of the calendar and on the `covariates`. `amplitudes` learns how much
  each part varies, by the Kalman filter in `loops`, which `filtering` drives. `special_days` finds
  the days that stand out, and `seasons` tests for a season.
- `lags` makes a table of what was known at an origin, from which auto's own members learn.
- `origins` chooses what is held out. `shares` blends the members by their errors there, and
  `spread` turns those errors into intervals.
- The result is a `predictor.Forecaster`.

An *origin* is the last step that a forecast may know of, and its *horizon* is how many steps it
looks ahead. The *cut* is the last step that the members learn from before they are validated.

"Durbin and Koopman" is Time Series Analysis by State Space Methods, second edition, 2012.
"""
