# Two samples of the same Student t columns.
id: no_shift
label: No shift
revision: 1
sampler:
  _target_: ppdre.experiments.tasks.NoShift
  n_rows: ${profile.n_rows}
  n_evaluation: ${profile.n_rows}
  degrees_of_freedom: 4.0
settings:
  smoke: [{d: 20}]
  quick: [{d: 20}]
  standard: [{d: 20}]
  paper: [{d: 20}]
