id: entropy_balancing
label: Entropy balancing
revision: 1
estimator:
  _target_: ppdre.baselines.EntropyBalancing
profiles: {}
