id: nndre
label: nnDRE
revision: 1
estimator:
  _target_: ppdre.baselines.NeuralRatio
profiles:
  smoke:
    depth: 2
    width: 32
    learning_rate: 0.001
    max_steps: 50
    cv: 2
  quick:
    depth: [2, 3]
    width: 32
    learning_rate: 0.001
    max_steps: 1000
  wide:
    standardize: false
    depth: 2
    width: 128
    cv: 3
