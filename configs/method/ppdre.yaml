id: ppdre
label: ppDRE
revision: 1
estimator:
  _target_: ppdre.PPDRE
profiles:
  smoke:
    n_basis: 20
    penalty: 0.5
    learning_rate: 0.1
    max_factors: 2
    max_steps: 20
    cv: 2
  quick:
    n_basis: [20, 50]
    penalty: [0.01, 0.5]
    learning_rate: 0.1
  wide:
    standardize: false
