id: oracle
label: Oracle
revision: 1
estimator:
  _target_: ppdre.experiments.tasks.base.Reference
  value: oracle
profiles: {}
