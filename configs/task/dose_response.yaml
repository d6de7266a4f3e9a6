# Table 1: mean and quantile curves on IHDP.
id: dose_response
label: Dose response
revision: 1
sampler:
  _target_: ppdre.experiments.tasks.DoseResponse
  n_rows: ${profile.n_rows}
  treatment_noise_sd: 0.5
  outcome_noise_sd: 0.5
  quantiles: [0.1, 0.25, 0.5, 0.75, 0.9]
  n_knots: 6
  curve_points: 33
settings:
  smoke: [{}]
  quick: [{}]
  standard: [{}]
  paper: [{}]
