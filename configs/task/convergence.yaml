# Error against n for a ratio of two factors. Each setting has its own n_rows.
id: convergence
label: Convergence
revision: 1
sampler:
  _target_: ppdre.experiments.tasks.TwoFactors
  n_rows: ${profile.n_rows}
  n_evaluation: ${profile.n_rows}
  shift: 0.5
  shift_sd: 0.7
  mode: 0.7
  mode_sd: 0.5
settings:
  smoke: [{d: 2, n_rows: 200}]
  quick: [{d: 10, n_rows: 125}, {d: 10, n_rows: 250}, {d: 10, n_rows: 500}]
  standard:
    - {d: 2, n_rows: 500}
    - {d: 2, n_rows: 1000}
    - {d: 2, n_rows: 2000}
    - {d: 2, n_rows: 4000}
    - {d: 10, n_rows: 500}
    - {d: 10, n_rows: 1000}
    - {d: 10, n_rows: 2000}
    - {d: 10, n_rows: 4000}
    - {d: 30, n_rows: 500}
    - {d: 30, n_rows: 1000}
    - {d: 30, n_rows: 2000}
    - {d: 30, n_rows: 4000}
  paper:
    - {d: 2, n_rows: 500}
    - {d: 2, n_rows: 1000}
    - {d: 2, n_rows: 2000}
    - {d: 2, n_rows: 4000}
    - {d: 2, n_rows: 8000}
    - {d: 10, n_rows: 500}
    - {d: 10, n_rows: 1000}
    - {d: 10, n_rows: 2000}
    - {d: 10, n_rows: 4000}
    - {d: 10, n_rows: 8000}
    - {d: 30, n_rows: 500}
    - {d: 30, n_rows: 1000}
    - {d: 30, n_rows: 2000}
    - {d: 30, n_rows: 4000}
    - {d: 30, n_rows: 8000}
