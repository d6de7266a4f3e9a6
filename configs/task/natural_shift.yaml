# The two classes of a real table, by held-out log loss. All but Abalone need `make data`.
id: natural_shift
label: Natural shift
revision: 1
sampler:
  _target_: ppdre.experiments.tasks.NaturalShift
  n_rows: ${profile.n_rows}
  held_out: 0.25
settings:
  smoke: [{table: abalone}]
  quick: [{table: abalone}, {table: spambase}, {table: telco_churn}]
  standard: &full
    - {table: abalone}
    - {table: ames_housing}
    - {table: coupon_recommendations}
    - {table: electrical_grid}
    - {table: employee_attrition}
    - {table: grants}
    - {table: nba}
    - {table: spambase}
    - {table: telco_churn}
  paper: *full
