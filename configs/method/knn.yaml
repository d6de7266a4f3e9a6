id: knn
label: k-NN
revision: 1
estimator:
  _target_: ppdre.baselines.NeighbourRatio
profiles:
  wide:
    standardize: false
