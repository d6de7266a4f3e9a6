# Samples that hardly overlap, after Rhodes, Xu and Gutmann (2020).
id: chasms
label: Density chasms
revision: 1
sampler:
  _target_: ppdre.experiments.tasks.Chasm
  n_rows: ${profile.n_rows}
  n_evaluation: ${profile.n_rows}
  rho: 0.8
  peak_sd: 1.0e-6
settings:
  smoke: [{pair: peaked, d: 1}]
  quick: [{pair: peaked, d: 1}, {pair: correlated, d: 40}]
  standard: &full
    - {pair: peaked, d: 1}
    - {pair: correlated, d: 40}
    - {pair: correlated, d: 80}
    - {pair: correlated, d: 160}
  paper: *full
