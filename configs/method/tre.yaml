id: tre
label: TRE
estimator:
  _target_: ppdre.baselines.TelescopingRatio
profiles:
  smoke:
    n_bridges: 2
    bridge: quadratic
    cv: 2
