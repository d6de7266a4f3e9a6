# The weighted mean of a real table's outcome. All tables but Abalone need `make data`.
id: target_mean
label: Target mean
revision: 1
sampler:
  _target_: ppdre.experiments.tasks.TargetMean
  n_rows: ${profile.n_rows}
  logit_sd: 1.5
  logit_limit: 3.0
  outcome_share: 0.5
settings:
  smoke: [{table: abalone}]
  quick: &all
    - {table: abalone}
    - {table: billboard_spotify}
    - {table: cancer_mortality}
    - {table: computer_activity}
    - {table: diamond_prices}
  standard: *all
  paper: *all
