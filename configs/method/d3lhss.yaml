id: d3lhss
label: D³-LHSS
revision: 1
estimator:
  _target_: ppdre.baselines.D3LHSS
profiles:
  smoke:
    max_dimension: 1
    max_steps: 10
  quick:
    max_dimension: 3
    max_steps: 50
  wide:
    standardize: false
    max_dimension: 3
    max_steps: 50
