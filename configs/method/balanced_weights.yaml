id: balanced_weights
label: Balanced weights
revision: 2
estimator:
  _target_: ppdre.baselines.BalancedWeights
profiles: {}
