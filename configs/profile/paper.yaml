# Full grids at 5000 rows. Each number of seeds was fixed before the run; see docs/statistics.md.
id: paper
preset: paper
n_rows: 5000
seeds: 10
time_limit_minutes: 720
memory_limit_gb: 16
on_request: [ablated]
tasks:
  dose_response: {seeds: 40}
  runtime: {seeds: 3}
  confounded_dose: {seeds: 40}
  convergence: {method_seeds: {ppdre: 40}}
  wide_natural: {preset: wide}
  wide_planted: {preset: wide}
  study_errors: {seeds: 10}
  study_dose_form: {seeds: 40}
  study_acic: {seeds: 10}
  study_confounding: {seeds: 10}
  study_coverage_small: {seeds: 520}
  study_coverage_large: {seeds: 208}
  study_adapted: {seeds: 30}
  study_divergences: {seeds: 5}
  study_divergence_coverage: {seeds: 200}
  study_level: {seeds: 1000}
  study_power: {seeds: 100}
  study_clusters: {seeds: 200}
  study_wide_level: {seeds: 100}
  study_wide_power: {seeds: 100}
  study_cause: {seeds: 100}
  study_false_alarms: {seeds: 100}
  study_rules: {seeds: 1}
  study_sbibm: {seeds: 5}
