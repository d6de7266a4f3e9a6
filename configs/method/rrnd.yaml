id: rrnd
label: RRND
revision: 1
estimator:
  _target_: ppdre.baselines.RRND
profiles:
  smoke:
    max_iterations: 2
    cv: 2
  wide:
    standardize: false
