"""Density ratio estimation by projection pursuit."""

from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING

__version__ = version("ppdre")

# Names load on first use, so that `ppdre --help` need not wait for scikit-learn or matplotlib.
_MODULE_OF = {
    "Comparison": "._compare",
    "Diagnosis": "._weights.diagnosis",
    "DoseResponse": "._answers.curve",
    "Estimate": "._answers.estimate",
    "InformationEstimate": "._answers.information",
    "LogisticPPDRE": "._estimators.logistic",
    "OutcomeChange": "._answers.comparison.outcome",
    "OverlapWarning": "._tables.encoding",
    "PPDRE": "._estimators.published",
    "RatioEstimator": ".interface",
    "TwoSampleResult": "._answers.two_sample",
    "calibration_weights": "._weights.calibration",
    "compare": "._compare",
    "diagnose": "._weights.sample_diagnostics",
    "diagnose_treatment": "._weights.treatment_diagnostics",
    "dose_response": "._answers.dose",
    "importance_weights": "._weights.importance",
    "kl_divergence": "._answers.information",
    "load": "._estimators.loading",
    "mutual_information": "._answers.information",
    "stabilized_weights": "._weights.stabilized",
    "target_mean": "._answers.mean",
    "treatment_effect": "._answers.effect",
    "two_sample_test": "._answers.two_sample",
}

if TYPE_CHECKING:
    from . import plots as plots
    from ._answers.comparison.outcome import OutcomeChange as OutcomeChange
    from ._answers.curve import DoseResponse as DoseResponse
    from ._answers.dose import dose_response as dose_response
    from ._answers.effect import treatment_effect as treatment_effect
    from ._answers.estimate import Estimate as Estimate
    from ._answers.information import InformationEstimate as InformationEstimate
    from ._answers.information import kl_divergence as kl_divergence
    from ._answers.information import mutual_information as mutual_information
    from ._answers.mean import target_mean as target_mean
    from ._answers.two_sample import TwoSampleResult as TwoSampleResult
    from ._answers.two_sample import two_sample_test as two_sample_test
    from ._compare import Comparison as Comparison
    from ._compare import compare as compare
    from ._estimators.loading import load as load
    from ._estimators.logistic import LogisticPPDRE as LogisticPPDRE
    from ._estimators.published import PPDRE as PPDRE
    from ._tables.encoding import OverlapWarning as OverlapWarning
    from ._weights.calibration import calibration_weights as calibration_weights
    from ._weights.diagnosis import Diagnosis as Diagnosis
    from ._weights.importance import importance_weights as importance_weights
    from ._weights.sample_diagnostics import diagnose as diagnose
    from ._weights.stabilized import stabilized_weights as stabilized_weights
    from ._weights.treatment_diagnostics import diagnose_treatment as diagnose_treatment
    from .interface import RatioEstimator as RatioEstimator
else:
    __all__ = list(_MODULE_OF)

    def __getattr__(name: str) -> object:
        if name in ("interface", "plots"):
            return import_module(f".{name}", __name__)
        if name in _MODULE_OF:
            return getattr(import_module(_MODULE_OF[name], __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "interface", "plots", "__version__"]
