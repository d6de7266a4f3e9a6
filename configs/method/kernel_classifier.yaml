id: kernel_classifier
label: Kernel classifier
revision: 1
estimator:
  _target_: ppdre.baselines.KernelClassifier
profiles:
  smoke:
    relative_bandwidth: 1.0
  wide:
    standardize: false
