"""Every number that steers the search, and a switch for each heuristic.

Gains, costs and margins are in nats. The settings are private: they exist to be ablated.
"""

from dataclasses import dataclass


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
    # Switches: what improves a model.
    blur: bool = True  # penalise a steep curve along an uncertain direction
    relocate: bool = True  # move the thresholds of rules
    prune: bool = True  # drop redundant terms
    sparsify: bool = True  # drop idle columns from a term
    straighten: bool = True  # turn nearly straight curves into lines
    retransform: bool = True  # try the other transforms of the columns
    # Switches: two samples.
    binormal_scores: bool = True  # normal scores under which each sample, not the pool, is normal
    gaussian_start: bool = True  # also search from the ratio of two normals
    student_tails: bool = True  # let that start level off in heavy tails
    apart_likelihood: bool = True  # let likelihood choose that start where the samples are apart
    steps_first: bool = True  # also search with rules alone at first

    # Columns.
    rank_nodes: int = 65  # of a transform by ranks
    fence_tail: float = 0.005  # the quantile from which wild values are measured
    fence_span: float = 1.5  # a value this many central ranges further out is clipped
    plain_margin: float = 3.0  # by which another transform must beat the linear one
    chunk_rows: int = 12_288  # fixed, so that threads do not change a sum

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
    prune_effort: Effort = Effort(5, 0.2)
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
    resume_gain: float = 10.0  # from simplifying, after which the search goes on
    patience: int = 12  # steps at its present pace that a search is given to catch a rival,
    least_patience: int = 2  # but always this many,
    rival_margin: float = 10.0  # and this much more

    # Backward moves.
    prune_surplus: float = 3.0  # a term worth this much more than it costs is not tried without
    sparse_margin: float = 2.0  # by which fewer columns must beat more
    max_bend: float = 0.4  # of a curve that is tried as a line, relative to its whole spread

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
    close_race: float = 0.9  # the share of a rival's gain at which steps alone are built on
    design_rows: int = 200_000  # on which the effect of groups is measured
    design_errors: float = 3.0  # standard errors by which that effect must exceed 1
    binormal_rows: int = 5  # in each tail of each sample at a node, and nodes, to fit the scores
    binormal_width: float = 10.0  # the most by which one normal may be wider than the other

    # The Gaussian start.
    gaussian_gain: float = 5.0  # on held-out rows, that it needs
    gaussian_share: float = 0.5  # of the other search's gain, that it needs
    misfit_evidence: float = 8.0  # that it takes to add terms to it
    apart_loss: float = 10.0  # below which held-out rows no longer tell good fits from bad
    normality_rows: int = 5000
    normality_limit: float = 40.0  # of the Jarque-Bera statistic, about χ² with 2 degrees
    curved_counts: int = 16  # numbers of curved directions that are tried
    variance_spreads: tuple[float, ...] = (0.9, 0.75, 0.5, 0.25, 0.0)  # shrinkages that are tried
    curved_doubt: float = 2.0  # plus √columns, for each doubling of the curved directions
    gaussian_reach: float = 1 / 6  # how far it is trusted past the rows, as a share of their range
