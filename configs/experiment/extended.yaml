# The tasks beyond the paper.
tasks:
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
  - shapes
  - wide_natural
  - wide_planted
