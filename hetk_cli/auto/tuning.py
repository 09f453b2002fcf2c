"""The values that were chosen by experiment, and not derived. results/arena names the tables."""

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
    projection_std: float = 0.25  # of an oblique axis along one direction: no logarithm
    # Their centres.
    noise: float = 0.3  # as a variance, of standardised targets
    code_weight: float = 1.5  # of a category or a text, beside a number's 1
    steepest_softmax: float = 15  # in logits, from a probability of 0 to 1
    scale_prior_rows: float = 50  # a class with this many is scaled halfway as all classes are

    # Oblique axes.
    projection_start: float = 0.1
    whitening_ridge: float = 0.2  # as a deviation, of standardised numbers
    most_levels: int = 100
    rows_of_a_level: int = 10

    # Adam. The rate falls to zero over the second half of the steps.
    learning_rate: float = 0.25
    betas: tuple[float, float] = 0.8, 0.95
    steps: int = 56  # on `usual_rows`; they grow as the root of the rows
    usual_rows: int = 3000
    fewest_steps: int = 40
    most_steps: int = 204
    refit_from: float = 0.6  # how far into the schedule a refit on all rows starts
    adapt_from: float = 0.7  # and a fit from a metric that several targets have taught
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
    bagged_units: int = 3000  # trees and networks go on to further folds until they hold so many
    fewest_bagged: int = 2  # folds, however many rows those hold
    most_rows_to_bag: int = 150_000  # beyond which one fit varies too little to be worth a second
    fold_rows: int = 4000  # beyond which a large table has more folds, and so more training rows
    most_folds: int = 10
    best_folds: int = 5  # and at the best effort: at least so many, of which
    best_splits: int = 4  # at least so many are used, and more until they hold
    best_units: int = 2000

    # Inference.
    most_exact: int = 5000  # rows
    cell_rows: tuple[int, ...] = 1024, 512, 256, 128
    best_exact: int = 9500  # for the last posterior at the best effort
    best_cell_rows: int = 3072
    most_kept: float = 4e7  # rows times the size of a cell
    settling_cells: int = 128  # that settle the centres' weights, where no factors are kept
    sweep_rows: int = 512  # of the cells in which expectation propagation updates its sites

    # The logarithm of a skewed target.
    skewed: float = 0.75
    margins: tuple[float, ...] = 0.03, 0.1, 0.3, 1.0  # from its origin to the least target
    headroom: float = 0.5  # of a predicted logarithm over the largest in training

    # Beyond so many rows, samples, batches and steps each grow as the root of the rows.
    many_rows: int = 100_000

    # Trees.
    tree_depths: tuple[int, int] = 4, 8  # one more for each tripling of the rows from 1,000
    tree_bins: tuple[int, int] = 16, 128
    tree_columns: tuple[int, int] = 6, 200  # that one tree sees
    tree_share: float = 0.5  # of the rows, for one tree
    tree_rows: int = 25_000  # but no more than so many
    tree_luck: float = 0.2  # the deviation of the logarithm of a random factor on each gain
    leaf_penalty: float = 3.0  # in rows
    steps_for_a_step: int = 10  # trees, or a network's steps, for each of a user's `metric_steps`

    # Networks.
    network_rows: tuple[int, int] = 64, 256  # in a batch, which is an eighth of the rows
    network_rate: float = 0.005
    weight_decay: float = 0.3
    dropout: float = 0.15
    fewest_network_steps: int = 300
    averaged_steps: float = 0.15  # the share of the steps so far that the running mean spans
    most_embedded: int = 1000  # levels of one column

    # The stack.
    most_rows_to_fork: int = 20_000  # beyond which threads do as well, and share a kernel's cells
    worth_processes: int = 10  # of a user's `metric_steps`
    worth_threads: int = 150  # rows or numbers, below which a step is the interpreter's work
    # Factors on the prior counts where rows are independent: on few of them, and on more. A few
    # numbers can show that one simple member is all but exact. A few labels can show little.
    few_and_more_rows: tuple[int, int] = 200, 1000
    prior_for_numbers: tuple[float, float] = 0.12, 0.5
    prior_for_classes: tuple[float, float] = 1.0, 0.5
    least_credit: float = 0.15  # a factor on a textbook member's count: few rows / the table's rows
    least_share: float = 0.02  # under which a member is dropped
    longest_tails: float = 4.0  # the most by which long-tailed errors divide the rows' evidence
    fewest_rows: int = 60  # on which trees or a network are tried
    most_outputs: int = 30  # likewise: classes
    many_columns: int = 50  # from which a linear model is tried
    class_bias_std: float = 0.3
    few_labelled_rows: int = 400  # up to which a linear model of classes is tried on any columns
    linear_prior_count: float = 15.0  # which it then has
    modest_logits: float = 0.5  # a deviation that stands in for the best member's, if that is less
    boldest_member: float = 1.5  # the most by which logits may spread wider than the best member's

    def growth(self, rows: int) -> float:
        return max(1, rows / self.many_rows) ** 0.5


TUNING = Tuning()
