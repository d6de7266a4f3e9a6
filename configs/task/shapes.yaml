# Shapes in a plane, alone and among eight normal dimensions, and a mixture of normals.
id: shapes
label: Shapes
revision: 1
sampler:
  _target_: ppdre.experiments.tasks.Shapes
  n_rows: ${profile.n_rows}
  n_evaluation: ${profile.n_rows}
settings:
  smoke: [{shape: eight_gaussians, d: 2}]
  quick: [{shape: two_spirals, d: 2}, {shape: eight_gaussians, d: 10}]
  standard: &full
    - {shape: eight_gaussians, d: 2}
    - {shape: checkerboard, d: 2}
    - {shape: two_spirals, d: 2}
    - {shape: eight_gaussians, d: 10}
    - {shape: checkerboard, d: 10}
    - {shape: two_spirals, d: 10}
    - {shape: mixture, d: 20}
  paper: *full
