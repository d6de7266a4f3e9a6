"""Write Evidently's drift report on two CSV files. Runs in Evidently's own environment."""

import sys

import pandas as pd
from evidently import Report
from evidently.presets import DataDriftPreset

source, target = (
    pd.read_csv(path, keep_default_na=False, na_values=[""]) for path in sys.argv[1:3]
)
Report([DataDriftPreset()]).run(current_data=target, reference_data=source).save_html(sys.argv[3])
