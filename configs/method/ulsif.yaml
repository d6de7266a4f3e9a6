id: ulsif
label: uLSIF
revision: 1
estimator:
  _target_: ppdre.baselines.ULSIF
profiles:
  smoke:
    bandwidth: 3.0
    penalty: 0.1
  # The authors' grid, which was densratio 0.3's default.
  standard: &authors
    bandwidth: &powers [1.0e-3, 1.0e-2, 1.0e-1, 1.0e+0, 1.0e+1, 1.0e+2, 1.0e+3, 1.0e+4, 1.0e+5, 1.0e+6, 1.0e+7, 1.0e+8, 1.0e+9]
    penalty: *powers
  paper: *authors
  wide:
    standardize: false
    bandwidth: *powers
    penalty: *powers
