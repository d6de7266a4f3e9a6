# Table 1's ASE for dose_response, with and without the form of that table's truth.
id: study_dose_form
label: The form of table 1's truth
revision: 1
sampler:
  _target_: ppdre.experiments.tasks.studies.DoseForm
  n_rows: ${profile.n_rows}
