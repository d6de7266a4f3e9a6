id: unweighted
label: Unweighted
revision: 1
estimator:
  _target_: ppdre.experiments.tasks.base.Reference
  value: unweighted
profiles: {}
