"""The values that were chosen by experiment, and not derived. docs/auto.md names the tables."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    # Standard deviations of the normal priors, all on logarithms.
    likelihood_std: float = 2.0
    amplitude_std: float = 1.5
    scale_std: float = 2.0  # of a component's inverse length scale
    shared_std: float = 1.2  # of a column's weight in all components
    own_std: float = 1.0  # of its weight in one
    smooth_std: float = 0.6  # of the smooth part of a warp's slope
    rough_std: float = 0.5  # of the part that is free in each bin
    smooth_bins: float = 2.5  # the length scale of the smooth part
    # Their centres.
    noise: float = 0.3  # as a variance, of standardised targets
    code_weight: float = 1.5  # of a category or a text, beside a number's 1
    steepest_softmax: float = 15  # in logits, from a probability of 0 to 1
    scale_prior_rows: float = 50  # a class with this many is scaled halfway as all classes are

    # Adam. The rate falls to zero over the second half of the steps.
    learning_rate: float = 0.25
    betas: tuple[float, float] = 0.8, 0.95
    steps: int = 56  # on `usual_rows`; they grow as the root of the rows
    usual_rows: int = 3000
    fewest_steps: int = 40
    most_steps: int = 204
    refit_from: float = 0.6  # how far into the schedule a refit on all rows starts
    batch_rows: tuple[int, int] = 256, 512  # early, and late on a large table
    random_steps: int = 8  # before the kernel is good enough to find neighbours
    sparse_levels: int = 300  # beyond which a column gets batches of whole levels
    rows_of_a_class: int = 12  # in a batch of some classes only
    periods: int = 5  # into which rows in time order are cut, each to be left out whole
    least_chance: float = 0.1  # that a row of a common class is open to a random batch
    pool_rows: tuple[int, int] = 1000, 50_000  # that batches come from, as `pool_cells` allows
    pool_cells: int = 2_000_000
    time_share: float = 0.5  # of a time limit; inference has the rest

    # Validation: the folds are used in turn until they hold enough units.
    folds: int = 4
    enough_units: int = 700

    # Inference.
    most_exact: int = 5000  # rows
    cell_rows: tuple[int, ...] = 1024, 512, 256, 128
    most_kept: float = 4e7  # rows times the size of a cell
    sweep_rows: int = 512  # of the cells in which expectation propagation updates its sites

    # The logarithm of a skewed target.
    skewed: float = 0.75
    margins: tuple[float, ...] = 0.03, 0.1, 0.3, 1.0  # from its origin to the least target
    headroom: float = 0.5  # of a predicted logarithm over the largest in training

    # The stack.
    prior_count: float = 4.0  # of the Dirichlet prior on a member's share, for classes
    class_bias_std: float = 0.3
    pull_to_mean: float = 0.5  # for numbers, as a share of the best member's squared error


TUNING = Tuning()
