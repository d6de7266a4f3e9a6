"""Every number that steers the search, and a switch for each heuristic.

Gains, costs and margins are in nats. The settings are private: they exist to be ablated.
"""

from dataclasses import dataclass

Options = tuple[tuple[str, float], ...]  # LightGBM's parameters


@dataclass(frozen=True)
class Effort:
    """Newton steps stop after `max_steps`, or once one gains less than `tolerance`."""

    max_steps: int
    tolerance: float


@dataclass(frozen=True, kw_only=True)
class Settings:
    # Switches: where new terms come from.
    linear: bool = True  # a linear function of all columns
    axes: bool = True  # a curve of one column
    pairs: bool = True  # a curve of the sum or difference of two columns
    moments: bool = True  # directions from the residuals' first two moments
    waves: bool = True  # directions from a Fourier index
    ellipses: bool = True  # curves of the radius, in columns that share a scale
    peaks: bool = True  # narrow, round peaks
    rules: bool = True  # steps and their products
    categories: bool = True  # hold a wide category as one column, with a constant for each level
    # Switches: what improves a model.
    blur: bool = True  # penalise a steep curve along an uncertain direction
    sparsify: bool = True  # drop idle columns from a term
    retransform: bool = True  # try the other transforms of the columns
    # Switches: two samples.
    binormal_scores: bool = True  # normal scores under which each sample, not the pool, is normal
    gaussian_start: bool = True  # also search from the ratio of two normals
    student_tails: bool = True  # let that start level off in heavy tails
    apart_likelihood: bool = True  # let likelihood choose that start where the samples are apart
    steps_first: bool = True  # also search with rules alone at first
    trees: bool = True  # add boosted trees where held-out rows favour them
    kernel: bool = True  # add a kernel regression likewise

    # Columns.
    plain_margin: float = 3.0  # by which another transform must beat the linear one
    tied_share: float = 0.4  # a column with one value in more rows has no waves and is not normal
    chunk_rows: int = 12_288  # fixed, so that threads do not change a sum

    # Categories.
    narrow_levels: int = 32  # a category with no more levels stays one-hot,
    one_hot_columns: int = 32  # unless all such categories together have more than this
    level_variance: float = 0.1  # to start from
    level_step: float = 2.0  # the furthest that a level moves in one sweep
    category_cost: float = 1.0

    # Priors. The fit learns the variances from these starting values.
    linear_variance: float = 0.3  # summed over the columns
    shape_variance: float = 0.05
    rule_variance: float = 1.0
    max_variance: float = 100.0
    hyperprior_weight: float = 0.1  # holds a variance above zero, so that it can recover
    intercept_precision: float = 1e-3
    # What it costs to single out a term, beyond naming its columns.
    linear_cost: float = 1.0
    ridge_cost: float = 2.0
    cut_cost: float = 1.0
    cut_position_share: float = 0.75  # neighbouring cut points are nearly the same choice

    # Newton steps.
    max_block: int = 260  # more parameters are fitted by blocks, in turn
    block_steps: int = 2  # on each block in a sweep
    steps_per_sweep: int = 4  # of an effort, that one sweep over the blocks counts as
    retunings: int = 2  # updates of the variances in each step
    step_lengths: tuple[float, ...] = (1.0, 0.5, 0.2, 0.05, 0.005, 0.0)
    blur_rows: int = 20_000
    trial_effort: Effort = Effort(3, 0.5)  # a proposal on its own
    growth_effort: Effort = Effort(6, 0.5)  # a promising proposal, and the model with it
    swap_effort: Effort = Effort(4, 0.2)
    retransform_effort: Effort = Effort(5, 0.5)
    start_effort: Effort = Effort(8, 0.2)  # the intercept of the Gaussian start
    carry_effort: Effort = Effort(3, 1.0)  # the same terms on more rows
    final_effort: Effort = Effort(12, 0.02)

    # The forward search.
    max_terms: int = 40
    min_gain: float = 1.0
    joined_trials: int = 3  # the best proposals that are tried together with the model
    promise: float = 0.6  # the share of its complexity that a proposal must gain to be turned
    slack: float = 2.0  # by which a proposal may miss on its own and still be joined,
    slack_share: float = 0.25  # plus this share of its complexity
    dear_gain: float = 3.0  # per column; dear proposals wait while cheap ones gain more
    retransform_steps: tuple[int, ...] = (1, 2, 4, 8)
    sparse_margin: float = 2.0  # by which fewer columns must beat more
    resume_gain: float = 10.0  # from simplifying, after which the search goes on
    patience: int = 12  # steps at its present pace that a search is given to catch a rival,
    least_patience: int = 2  # but always this many,
    rival_margin: float = 10.0  # and this much more

    # Directions of ridges.
    screening_variances: tuple[tuple[float, float, float], ...] = (  # line, parabola, waves
        (0.05, 1e-6, 1e-6),
        (1e-3, 0.05, 1e-6),
        (0.05, 0.02, 0.03),
        (1.0, 1.0, 2.0),
    )
    max_axes: int = 12  # single columns that are added together,
    axis_share: float = 1 / 3  # each with this share of the best one's evidence,
    axis_margin: float = 6.0  # this much more than its cost,
    axis_correlation: float = 0.2  # and less correlation than this with the others
    same_direction: float = 0.9  # the cosine from which two proposals count as one
    wave_proposals: int = 2
    climb_steps: int = 18
    climb_rows: int = 40_000
    # Each start's frequency and phase in quarter turns. Low even waves most often find a way up.
    climb_waves: tuple[tuple[float, float], ...] = (
        *[(1.4, 0.0)] * 4,
        (1.2, 1.0),
        (2.4, 0.0),
        (2.4, 1.0),
        (3.6, 0.5),
    )
    least_climbs: int = 2  # starts for each wave,
    columns_per_climb: int = 3  # with one more for this many columns,
    most_climbs: int = 12  # up to this many

    # Radii.
    radial_variance: float = 1.0
    ellipse_values: int = 50  # that a column needs, to be part of a radius
    ellipse_columns: int = 200  # with more such columns, no ellipse is sought
    ellipse_rows: int = 20_000
    rows_per_ellipse_column: int = 20
    link_errors: float = 1.0  # standard errors past chance, from which two columns share a scale
    kurtosis_errors: float = 4.0  # standard errors by which a set of columns must not be normal
    student_freedoms: tuple[float, ...] = (1, 1.4, 2, 3, 4, 6, 10, 30)
    student_steps: int = 6
    peak_steps: int = 2  # with more terms of other kinds, no peak is sought
    peak_columns: int = 8
    peak_width: float = 1.3  # in standard deviations, of the first interval that finds a peak
    peak_contrast: float = 1.3  # times the gain of a step, that this interval needs

    # Rules.
    max_cuts: int = 3
    beam: int = 2
    hopeless_parent: float = -4.0  # a rule further from paying for itself is not extended,
    hopeless_rule: float = -8.0  # or not proposed

    # Two samples.
    search_rows: tuple[int, ...] = (12_000, 100_000)  # per sample and round; the rest only refine
    shift_evidence: float = 3.0  # without which the ratio is exactly 1
    close_race: float = 0.97  # the share of a rival's gain at which steps alone are built on

    # Trees. They are first tried on one fold.
    stack_folds: int = 5
    fold_effort: Effort = Effort(2, 0.5)  # the model without one fold
    trial_rows: int = 50_000
    trial_evidence: float = 2.0  # that the trial must gain on its fold
    referee_step: int = 3  # from which the search has to keep up with that trial,
    referee_margin: float = 0.005  # to within this much for each row,
    slowest_decay: float = 0.85  # if its gains go on falling as they just did, or at this rate
    long_search: int = 10  # steps, after which the search ends
    crawl: float = 0.0015  # once one gains less than this for each row
    tree_start: float = 0.5  # the share of the model's log ratio that the kept trees start from
    stack_evidence: float = 6.0  # that they must gain on their folds
    stack_precision: float = 10.0  # of the prior on the weights of the model and the trees
    stack_bounds: tuple[float, float] = (0.05, 2.0)
    bagged_rows: int = 100_000  # with more, one fold is enough and the model is not refitted
    max_trees: int = 1000
    tree_patience: int = 12  # trees without a gain, after which boosting stops
    tree_column_share: float = 0.6  # of the columns, that each tree sees,
    tree_columns: int = 8  # but at least this many, or interactions go unseen
    tree_options: Options = (
        ("learning_rate", 0.15),
        ("min_data_in_leaf", 10),
        ("lambda_l2", 2.0),
        ("min_data_per_group", 10),
    )
    # One booster for each, on a fold of its own. They differ, so that their errors cancel.
    tree_variants: tuple[Options, ...] = (
        (("max_cat_threshold", 4),),
        (("max_cat_to_onehot", 10**6),),
        (("extra_trees", True),),
    )

    # Wide tables.
    searched_columns: int = 128  # with more, the search gets a summary of them,
    whole_search_size: float = 1.1e10  # unless that misses something and rows × columns² is less
    lagging_loss: float = 1.3  # times that regression's, past which the search is given up

    # The Gaussian start.
    gaussian_gain: float = 5.0  # on held-out rows, that it needs
    gaussian_share: float = 0.5  # of the other search's gain, that it needs
    misfit_share: float = 0.85  # or this share, where the samples do not look normal
    misfit_evidence: float = 8.0  # that it takes to add terms to it
    apart_loss: float = 10.0  # below which held-out rows no longer tell good fits from bad
    normality_rows: int = 5000
    normality_limit: float = 40.0  # of the Jarque-Bera statistic, about χ² with 2 degrees
    curved_counts: int = 16  # numbers of curved directions that are tried
    variance_spreads: tuple[float, ...] = (0.9, 0.75, 0.5, 0.25, 0.0)  # shrinkages that are tried
    curved_doubt: float = 2.0  # plus √columns, for each doubling of the curved directions
    gaussian_reach: float = 1 / 6  # how far it is trusted past the rows, as a share of their range
