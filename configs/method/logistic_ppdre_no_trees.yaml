id: logistic_ppdre_no_trees
label: LogisticPPDRE, no trees
estimator:
  _target_: ppdre.LogisticPPDRE
  trees: false
profiles: {}
