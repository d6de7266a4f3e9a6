# Odd labels against even ones, by held-out log loss. All sets but the first need `make data`.
id: wide_natural
label: Wide, natural
revision: 1
sampler:
  _target_: ppdre.experiments.tasks.WideNatural
  n_rows: ${profile.n_rows}
  held_out: 0.25
settings:
  smoke: [{table: banking_minilm}]
  quick: [{table: banking_minilm}]
  standard: &full # the cheapest first, since slow methods run only the first few
    - {table: banking_minilm, n_rows: 100}
    - {table: banking_minilm}
    - {table: spam_minilm}
    - {table: strikes_mpnet}
    - {table: mnist_pixels}
    - {table: mnist_resnet50}
  paper: *full
