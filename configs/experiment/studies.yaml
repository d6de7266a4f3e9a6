# The errors, coverage, level and power of the library's functions. They rank no methods.
tasks:
  - study_errors
  - study_dose_form
  - study_acic
  - study_confounding
  - study_coverage_small
  - study_coverage_large
  - study_adapted
  - study_divergences
  - study_divergence_coverage
  - study_level
  - study_power
  - study_clusters
  - study_wide_level
  - study_wide_power
  - study_cause
  - study_false_alarms
  - study_rules
  - study_sbibm
