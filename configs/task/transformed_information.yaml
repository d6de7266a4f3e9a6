# Mutual information of pairs that are not Gaussian, after Czyż et al. (2023).
id: transformed_information
label: Transformed information
revision: 1
sampler:
  _target_: ppdre.experiments.tasks.Information
  n_rows: ${profile.n_rows}
  n_evaluation: ${profile.n_rows}
  p: 3
  rho: 0.8
  spiral_speed: 1.0
  degrees_of_freedom: 3.0
settings:
  smoke: [{pair: spiral}]
  quick: [{pair: half_cube}, {pair: spiral}]
  standard: &full [{pair: normal_cdf}, {pair: half_cube}, {pair: spiral}, {pair: student}]
  paper: *full
