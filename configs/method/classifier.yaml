id: classifier
label: Classification
revision: 1
estimator:
  _target_: ppdre.baselines.ClassifierRatio
profiles:
  smoke:
    n_leaves: 4
    learning_rate: 0.1
    max_trees: 30
    cv: 2
  quick:
    learning_rate: 0.1
    max_trees: 500
  wide:
    standardize: false
    learning_rate: 0.1
    max_trees: 500
    cv: 3
