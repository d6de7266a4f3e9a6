# Table 2: two normal vectors of p coordinates, with correlation rho between matching ones.
id: information
label: Mutual information
revision: 1
sampler:
  _target_: ppdre.experiments.tasks.Information
  n_rows: ${profile.n_rows}
  n_evaluation: ${profile.n_rows}
  pair: gaussian
settings:
  smoke: [{p: 2, rho: 0.8}]
  quick: [{p: 2, rho: 0.8}, {p: 10, rho: 0.2}]
  standard: &full
    - {p: 2, rho: 0.2}
    - {p: 2, rho: 0.8}
    - {p: 10, rho: 0.2}
    - {p: 10, rho: 0.8}
    - {p: 20, rho: 0.2}
    - {p: 20, rho: 0.8}
  paper: *full
