id: linear_logistic
label: Linear logistic
revision: 1
estimator:
  _target_: ppdre.baselines.LinearLogistic
profiles:
  smoke:
    penalty: 1.0
    cv: 2
  wide:
    standardize: false
