id: rulsif
label: RuLSIF
revision: 1
estimator:
  _target_: ppdre.baselines.RuLSIF
profiles:
  smoke:
    relative_bandwidth: 1.0
    cv: 2
  wide:
    standardize: false
