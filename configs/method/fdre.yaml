id: fdre
label: fDRE
revision: 1
estimator:
  _target_: ppdre.baselines.FlowRatio
profiles:
  smoke:
    n_epochs: 2
    relative_bandwidth: 1.0
  quick:
    n_epochs: 20
  wide:
    standardize: false
    n_epochs: 30
