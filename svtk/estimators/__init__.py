"""The methods as scikit-learn estimators, over the code that the stages run."""

from svtk.estimators.recordings import Cepstra, MapSupervectors, TaylorFeatures
from svtk.estimators.svm import FuzzySVC
from svtk.estimators.vectors import FLDA, NAP, PLDA, WCCN

__all__ = ["FLDA", "NAP", "PLDA", "WCCN", "Cepstra", "FuzzySVC", "MapSupervectors", "TaylorFeatures"]
