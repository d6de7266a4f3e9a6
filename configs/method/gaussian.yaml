id: gaussian
label: Gaussian plug-in
revision: 1
estimator:
  _target_: ppdre.baselines.GaussianPlugIn
profiles: {}
