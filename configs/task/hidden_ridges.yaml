# A bimodal, a skewed and a peaked direction, rotated at random among normal ones.
id: hidden_ridges
label: Hidden ridges
revision: 1
sampler:
  _target_: ppdre.experiments.tasks.HiddenRidges
  n_rows: ${profile.n_rows}
  n_evaluation: ${profile.n_rows}
  mode: 0.9
  mode_variance: 0.19
  skew_shape: 4.0
  skew_location: -0.9
  skew_scale: 1.1
  peak_sd: 0.35
settings:
  smoke: [{d: 10}]
  quick: [{d: 10}, {d: 30}]
  standard: &full [{d: 10}, {d: 30}]
  paper: *full
