id: knn
label: k-NN
estimator:
  _target_: ppdre.baselines.NeighbourRatio
profiles: {}
