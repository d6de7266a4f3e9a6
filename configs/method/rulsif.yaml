id: rulsif
label: RuLSIF
estimator:
  _target_: ppdre.baselines.RuLSIF
profiles:
  smoke:
    relative_bandwidth: 1.0
    cv: 2
