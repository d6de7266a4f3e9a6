id: balanced_weights
label: Balanced weights
estimator:
  _target_: ppdre.baselines.BalancedWeights
profiles: {}
