# As dose_response, with the standardised propensity added to the outcome.
id: confounded_dose
label: Confounded dose
revision: 1
sampler:
  _target_: ppdre.experiments.tasks.DoseResponse
  n_rows: ${profile.n_rows}
  treatment_noise_sd: 0.5
  outcome_noise_sd: 0.5
  confounding: 1.0
  quantiles: []
  n_knots: 6
  curve_points: 33
settings:
  smoke: [{}]
  quick: [{}]
  standard: [{}]
  paper: [{}]
