# Table 3: weighted kernel ridge regression. All tables but Abalone need `make data`.
id: covariate_shift
label: Covariate shift
revision: 1
sampler:
  _target_: ppdre.experiments.tasks.CovariateShift
  n_rows: ${profile.n_rows}
  logit_sd: 4.0
  gammas: [0.01, 0.1, 1.0]
  penalties: [0.001, 0.01, 0.1, 1.0]
  n_folds: 3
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
