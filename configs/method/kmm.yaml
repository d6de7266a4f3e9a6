id: kmm
label: KMM
estimator:
  _target_: ppdre.baselines.KMM
profiles: {}
