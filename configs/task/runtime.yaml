# Table 4: the time to tune and fit on the stabilized weights problem.
id: runtime
label: Runtime
revision: 1
sampler:
  _target_: ppdre.experiments.tasks.StabilizedWeights
  n_rows: ${profile.n_rows}
  n_evaluation: ${profile.n_rows}
  coefficient: 0.5
  noise_sd: 1.0
settings:
  smoke: [{d: 2}]
  quick: [{d: 2}, {d: 30}]
  standard: &full [{d: 2}, {d: 10}, {d: 30}, {d: 50}, {d: 100}]
  paper: *full
