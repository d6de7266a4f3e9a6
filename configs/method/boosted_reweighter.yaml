id: boosted_reweighter
label: Boosted reweighter
revision: 1
estimator:
  _target_: ppdre.baselines.BoostedReweighter
profiles:
  smoke:
    max_depth: 3
    min_leaf: 20
    max_trees: 10
    cv: 2
  quick:
    max_depth: 3
    min_leaf: 20
    max_trees: 100
  wide:
    min_leaf: 20
    max_trees: 100
    cv: 2
