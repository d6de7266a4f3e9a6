# The published results.
id: standard
preset: standard
n_rows: 2000
seeds: 5
time_limit_minutes: 120
memory_limit_gb: 8
tasks:
  dose_response: {seeds: 20}
  runtime: {seeds: 3}
  hidden_ridges: {seeds: 3}
  mean_shift: {seeds: 3}
  no_shift: {seeds: 3}
  real_tables: {seeds: 3}
  transformed_information: {seeds: 3}
  convergence: {seeds: 3}
