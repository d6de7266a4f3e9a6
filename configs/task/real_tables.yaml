# Real rows, split by a known rule. All tables but Abalone need `make data`.
id: real_tables
label: Real tables
revision: 1
sampler:
  _target_: ppdre.experiments.tasks.RealTable
  n_rows: ${profile.n_rows}
  n_evaluation: ${profile.n_rows}
  logit_sd: 1.2
  logit_limit: 4.0
  held_out: 0.25
  min_step_share: 0.1
settings:
  smoke: [{table: abalone, shift: steps}]
  quick:
    - {table: abalone, shift: linear}
    - {table: abalone, shift: folded}
    - {table: abalone, shift: steps}
  standard: &full
    - {table: abalone, shift: linear}
    - {table: abalone, shift: folded}
    - {table: abalone, shift: steps}
    - {table: billboard_spotify, shift: linear}
    - {table: billboard_spotify, shift: folded}
    - {table: billboard_spotify, shift: steps}
    - {table: cancer_mortality, shift: linear}
    - {table: cancer_mortality, shift: folded}
    - {table: cancer_mortality, shift: steps}
    - {table: computer_activity, shift: linear}
    - {table: computer_activity, shift: folded}
    - {table: computer_activity, shift: steps}
    - {table: diamond_prices, shift: linear}
    - {table: diamond_prices, shift: folded}
    - {table: diamond_prices, shift: steps}
  paper: *full
