"""Density ratio estimation by projection pursuit."""

from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING

__version__ = version("ppdre")

# Names load on first use, so that `ppdre --help` need not wait for scikit-learn or matplotlib.
_MODULE_OF = {
    "Diagnosis": "._weights.diagnostics",
    "DoseResponse": "._answers.dose",
    "InformationEstimate": "._answers.information",
    "TwoSampleResult": "._answers.two_sample",
    "PPDRE": "._estimators.published",
    "LogisticPPDRE": "._estimators.logistic",
    "OverlapWarning": "._tables.encoding",
    "RatioEstimator": ".interface",
    "diagnose": "._weights.diagnostics",
    "dose_response": "._answers.dose",
    "importance_weights": "._weights.weights",
    "kl_divergence": "._answers.information",
    "load": "._estimators.loading",
    "mutual_information": "._answers.information",
    "stabilized_weights": "._weights.weights",
    "two_sample_test": "._answers.two_sample",
}

if TYPE_CHECKING:
    from . import plots as plots
    from ._answers.dose import DoseResponse as DoseResponse
    from ._answers.dose import dose_response as dose_response
    from ._answers.information import InformationEstimate as InformationEstimate
    from ._answers.information import kl_divergence as kl_divergence
    from ._answers.information import mutual_information as mutual_information
    from ._answers.two_sample import TwoSampleResult as TwoSampleResult
    from ._answers.two_sample import two_sample_test as two_sample_test
    from ._estimators.loading import load as load
    from ._estimators.logistic import LogisticPPDRE as LogisticPPDRE
    from ._estimators.published import PPDRE as PPDRE
    from ._tables.encoding import OverlapWarning as OverlapWarning
    from ._weights.diagnostics import Diagnosis as Diagnosis
    from ._weights.diagnostics import diagnose as diagnose
    from ._weights.weights import importance_weights as importance_weights
    from ._weights.weights import stabilized_weights as stabilized_weights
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
