id: entropy_balancing
label: Entropy balancing
estimator:
  _target_: ppdre.baselines.EntropyBalancing
profiles: {}
