# Embeddings, split by a known rule. All sets but the first need `make data`.
id: wide_planted
label: Wide, planted
revision: 1
sampler:
  _target_: ppdre.experiments.tasks.WidePlanted
  n_rows: ${profile.n_rows}
  n_evaluation: ${profile.n_rows}
  logit_sd: 1.2
  logit_limit: 4.0
  held_out: 0.25
  n_directions: 12
settings:
  smoke: [{table: banking_minilm, shift: line}]
  quick: [{table: banking_minilm, shift: line}]
  standard: &full # the cheapest first, since slow methods run only the first few
    - {table: banking_minilm, shift: line}
    - {table: banking_minilm, shift: many}
    - {table: banking_minilm, shift: fold}
    - {table: strikes_mpnet, shift: line}
    - {table: strikes_mpnet, shift: many}
    - {table: strikes_mpnet, shift: fold}
    - {table: mnist_pixels, shift: many}
  paper: *full
