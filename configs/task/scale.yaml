# N(0, I) against N(0, variance I). The heat maps come from d = 2.
id: scale
label: Scale
revision: 1
sampler:
  _target_: ppdre.experiments.tasks.Scale
  n_rows: ${profile.n_rows}
  n_evaluation: ${profile.n_rows}
  variance: 2.0
  map_points: 29
  map_extent: 3.5
settings:
  smoke: [{d: 2}]
  quick: [{d: 2}, {d: 10}]
  standard: &full [{d: 2}, {d: 10}]
  paper: *full
