# The published results. Each number of seeds was fixed before its run; see docs/statistics.md.
id: standard
preset: standard
n_rows: 2000
seeds: 5
time_limit_minutes: 120
memory_limit_gb: 8
on_request: [ppdre_rescaled, ablated]
tasks:
  # The claims' cases. Slow methods that no claim names keep to the usual count.
  scale: &claims
    seeds: 11
    method_seeds: &usual
      {neural_classifier: 5, tre: 5, time_score: 5, kernel_classifier: 5, boosted_reweighter: 5}
  information: *claims
  covariate_shift: *claims
  # The authors' central claim has more seeds, for the methods that 11 did not rule out.
  stabilized_weights:
    seeds: 11
    method_seeds:
      <<: *usual
      ppdre: 27
      classifier: 27
      nndre: 27
      d3lhss: 27
      unweighted: 27
      oracle: 27
  dose_response: {seeds: 40, method_seeds: {neural_classifier: 20, tre: 20, time_score: 20}}
  runtime: {seeds: 3}
  # Only their cost keeps methods out of the tasks below, or gives them fewer seeds.
  convergence: {seeds: 3, method_seeds: {ppdre: 40}, skip: [fdre, neural_classifier, nndre, tre]}
  confounded_dose: {seeds: 20}
  misspecified_shift: {seeds: 10}
  target_mean:
    seeds: 10
    skip: [fdre]
    method_seeds: &few {time_score: 3, kernel_classifier: 3, boosted_reweighter: 3}
  real_tables: &costly {skip: [fdre], method_seeds: *few}
  natural_shift: *costly
  chasms: *costly
  shapes: {seeds: 3}
  simulation: {seeds: 3}
  wide_natural: &wide
    seeds: 3
    preset: wide
    method_settings: {d3lhss: 3, fdre: 3, time_score: 3, boosted_reweighter: 3}
  wide_planted: *wide
  # The studies take 25 minutes of CPU time in all.
  study_errors: {seeds: 4}
  study_dose_form: {seeds: 40}
  study_acic: {seeds: 10}
  study_confounding: {seeds: 3}
  study_coverage_small: {seeds: 26}
  study_coverage_large: {seeds: 13}
  study_adapted: {seeds: 10}
  study_divergences: {seeds: 1}
  study_divergence_coverage: {seeds: 40}
  study_level: {seeds: 100}
  study_power: {seeds: 25}
  study_clusters: {seeds: 50}
  study_wide_level: {seeds: 10}
  study_wide_power: {seeds: 10}
  study_cause: {seeds: 10}
  study_false_alarms: {seeds: 10}
  study_rules: {seeds: 1}
  study_sbibm: {seeds: 1}
