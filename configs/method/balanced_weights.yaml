id: balanced_weights
label: Balanced weights
revision: 1
estimator:
  _target_: ppdre.baselines.BalancedWeights
profiles: {}
