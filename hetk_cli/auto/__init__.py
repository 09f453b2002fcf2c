"""The `auto` model: a blend of several members around Gaussian processes. See docs/auto.md.

Start at `learner`, which lists the members. Then:

- `features/` turns raw rows into what every member reads.
- `members` says what a member is. The members are in `gp/`, `trees/`, `neural_network` and
  `linear`. The last three minimise one of the `objectives`, from a `starting_point`, with
  `early_stopping`.
- `stack/` fits the members on splits of the rows, and settles their shares.
- `treatments` says which likelihoods, objective and blend suit each kind of target.
- `tuning` holds the values that were chosen by experiment.

"GPML" is Rasmussen and Williams, Gaussian Processes for Machine Learning, MIT Press, 2006.
"""
