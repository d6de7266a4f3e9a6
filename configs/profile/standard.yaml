# The published results. The seeds were fixed before the run; docs/comparison.md says why.
id: standard
preset: standard
n_rows: 2000
seeds: 5
time_limit_minutes: 120
memory_limit_gb: 8
tasks:
  # The claims' cases. The two slow methods that no claim names keep to the usual count.
  scale: &claims {seeds: 11, method_seeds: {neural_classifier: 5, tre: 5}}
  # The authors' central claim has more seeds, for the methods that 11 did not rule out.
  stabilized_weights:
    seeds: 11
    method_seeds:
      {ppdre: 27, classifier: 27, nndre: 27, d3lhss: 27, unweighted: 27, oracle: 27,
       neural_classifier: 5, tre: 5}
  information: *claims
  covariate_shift: *claims
  dose_response: {seeds: 40, method_seeds: {neural_classifier: 20, tre: 20}}
  runtime: {seeds: 3}
  # Only their cost keeps methods out of the tasks below.
  convergence: {seeds: 3, method_seeds: {ppdre: 40}, skip: [fdre, neural_classifier, nndre, tre]}
  confounded_dose: {seeds: 20}
  misspecified_shift: {seeds: 10}
  target_mean: {seeds: 10, skip: [fdre]}
  real_tables: {skip: [fdre]}
  natural_shift: {skip: [fdre]}
  chasms: {skip: [fdre]}
