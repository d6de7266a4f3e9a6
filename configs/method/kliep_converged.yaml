id: kliep_converged
label: KLIEP, converged
revision: 1
estimator:
  _target_: ppdre.baselines.ConvergedKLIEP
profiles:
  smoke:
    relative_bandwidth: 1.0
  wide:
    standardize: false
