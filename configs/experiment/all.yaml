# Every task.
tasks:
  - dose_response
  - information
  - covariate_shift
  - runtime
  - scale
  - stabilized_weights
  - hidden_ridges
  - mean_shift
  - no_shift
  - real_tables
  - transformed_information
  - convergence
  - confounded_dose
  - target_mean
  - misspecified_shift
  - natural_shift
  - chasms
