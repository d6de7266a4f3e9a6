id: kmm
label: KMM
revision: 1
estimator:
  _target_: ppdre.baselines.KMM
profiles: {}
