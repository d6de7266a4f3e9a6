id: tre
label: TRE
revision: 1
estimator:
  _target_: ppdre.baselines.TelescopingRatio
profiles:
  smoke:
    n_bridges: 2
    bridge: quadratic
    cv: 2
  wide:
    standardize: false
    bridge: network
