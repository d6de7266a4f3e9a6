id: logistic_ppdre
label: LogisticPPDRE
revision: 1
estimator:
  _target_: ppdre.LogisticPPDRE
profiles: {}
