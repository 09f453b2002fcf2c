"""The `auto` model: a blend of several members around Gaussian processes. See docs/auto.md.

Start at `learner`, which lists the members. Then:

- `features/` turns raw rows into what every member reads.
- `members` says what a member is. The learnt kernels are in `gp/`. The members in `trees/`,
  `neural_network`, `linear`, `ridge` and `smooth_process` fit one of the `objectives` from a
  `starting_point`, most with `early_stopping`.
- `screening` finds ratios of columns that are worth offering to the members.
- `narrowing` chooses the numbers of a wide table that the costly members read.
- `stack/` fits the members on splits of the rows, and settles their shares.
- `treatments` says which likelihoods, objective and blend suit each kind of target.
- `tuning` holds the values that were chosen by experiment.
- `compiling` shortens the first fit after an install.

These words recur:

- *f* is a member's raw output, near zero. A `Link` turns it into a score.
- A *unit* is a row, a group or a period: whatever is held out whole. Units take *turns* where each
  may learn from the ones before it.
- A member's *share* is its part of the blend, and its *prior count* what the prior gives it.
- A *site* is a normal distribution that stands in for a row's likelihood. Its *cavity* is what the
  other rows predict for it. `gp/likelihoods` has both.
- A *cell* is a cluster of similar rows, within which a large table's kernel is exact. Different
  cells meet through a few rows, the *centres*.
- The *clock* is the column of time along which a trend goes on.

"GPML" is Rasmussen and Williams, Gaussian Processes for Machine Learning, MIT Press, 2006.
"""
