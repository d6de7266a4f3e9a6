# Two normals whose means lie `distance` apart.
id: mean_shift
label: Mean shift
revision: 1
sampler:
  _target_: ppdre.experiments.tasks.MeanShift
  n_rows: ${profile.n_rows}
  n_evaluation: ${profile.n_rows}
  distance: 1.0
settings:
  smoke: [{d: 50}]
  quick: [{d: 50}]
  standard: [{d: 50}]
  paper: [{d: 50}]
