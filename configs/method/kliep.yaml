id: kliep
label: KLIEP
revision: 1
estimator:
  _target_: ppdre.baselines.KLIEP
profiles:
  smoke:
    relative_bandwidth: 1.0
  wide:
    standardize: false
