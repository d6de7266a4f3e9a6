id: oracle_root
label: Oracle, square root
revision: 1
estimator:
  _target_: ppdre.experiments.tasks.base.Reference
  value: root
profiles: {}
