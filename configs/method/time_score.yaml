id: time_score
label: Time score
revision: 3
estimator:
  _target_: ppdre.baselines.TimeScoreRatio
profiles:
  smoke:
    bridge_variance: 2.0
    width: 16
    batch_size: 16
    max_steps: 200
  quick:
    bridge_variance: 2.0
    width: 64
    batch_size: 128
    max_steps: 1600
  wide:
    standardize: false
    bridge_variance: [2.0, 8.0]
    width: 256
    max_steps: 3000
