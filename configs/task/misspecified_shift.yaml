# A weighted linear learner, on the two tables where the true weights help it. They need
# `make data`. Abalone only lets the smoke profile run without them.
id: misspecified_shift
label: Misspecified shift
revision: 1
sampler:
  _target_: ppdre.experiments.tasks.MisspecifiedShift
  n_rows: ${profile.n_rows}
  logit_sd: 1.5
  logit_limit: 3.0
  outcome_share: 0.8
  penalty: 1.0
settings:
  smoke: [{table: abalone}]
  quick: &both [{table: computer_activity}, {table: diamond_prices}]
  standard: *both
  paper: *both
