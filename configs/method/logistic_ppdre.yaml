id: logistic_ppdre
label: LogisticPPDRE
revision: 2
estimator:
  _target_: ppdre.LogisticPPDRE
profiles: {}
