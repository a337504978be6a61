"""hidimstat and knockpy as functions from a table to the positions selected at an FDR of 0.1.

Each comes at its defaults and with a fair setting that its documentation offers. Where a method has no default model,
"default" gives it a cross-validated lasso and "tuned" boosted trees.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import LassoCV
from sklearn.model_selection import KFold

from paribus.datasets import Simulation
from studies.compared_tables import FDR

_TUNED_PERMUTATIONS = 10  # a fifth of the default, or the study would take days

Peer = Callable[[Simulation, int], np.ndarray]


def _model(tuned: bool) -> Any:
    from lightgbm import LGBMRegressor

    if not tuned:
        return LassoCV(alphas=20, cv=3)
    return LGBMRegressor(n_estimators=60, learning_rate=0.15, num_leaves=8, max_bin=32, n_jobs=1, verbose=-1)


def _cfi(tuned: bool, data: Simulation, seed: int) -> np.ndarray:
    from hidimstat import CFI

    cut = len(data.y) * 7 // 10
    options = {"n_permutations": _TUNED_PERMUTATIONS} if tuned else {}
    peer = CFI(_model(tuned).fit(data.X[:cut], data.y[:cut]), random_state=seed, **options)
    peer.fit(data.X[:cut]).importance(data.X[cut:], data.y[cut:])
    return np.asarray(peer.fdr_selection(FDR))


def _cross_validated(tuned: bool, data: Simulation, seed: int) -> np.ndarray:
    from hidimstat import CFICV

    options = {"random_state": seed} | ({"n_permutations": _TUNED_PERMUTATIONS} if tuned else {})
    peer = CFICV(_model(tuned), KFold(3, shuffle=True, random_state=seed), **options)
    peer.fit_importance(data.X, data.y)
    return np.asarray(peer.fdr_selection(FDR))


def _d0crt(tuned: bool, data: Simulation, seed: int) -> np.ndarray:
    """By default it tests only the tenth of the columns that a lasso ranks highest; tuned, half of them."""
    from hidimstat import D0CRT

    peer = D0CRT(_model(False), random_state=seed, **{"screening_threshold": 50} if tuned else {})
    peer.fit_importance(data.X, data.y)
    return np.asarray(peer.fdr_selection(FDR))


def _model_x(tuned: bool, data: Simulation, seed: int) -> np.ndarray:
    """Tuned, it aggregates the p-values of five draws of a quicker lasso.

    Its e-values are not used: in version 0.4.0 they select every column when there is no evidence for any.
    """
    from hidimstat import ModelXKnockoff

    options = {"estimator": _model(False), "preconfigure_lasso_path": False, "n_repeats": 5} if tuned else {}
    peer = ModelXKnockoff(random_state=seed, **options)
    peer.fit_importance(data.X, data.y)
    return np.asarray(peer.fdr_selection(FDR))


def knockpy_at(fdr: float, data: Simulation, seed: int) -> np.ndarray:
    return _knockpy(False, data, seed, fdr)


def _knockpy(tuned: bool, data: Simulation, seed: int, fdr: float = FDR) -> np.ndarray:
    """Tuned, it uses a random forest's statistic in place of the lasso's."""
    from knockpy import KnockoffFilter

    np.random.seed(seed)  # noqa: NPY002 - knockpy draws from the global generator
    options = {"fstat": "randomforest", "fstat_kwargs": {"feature_importance": "default"}} if tuned else {}
    return np.asarray(KnockoffFilter(**options).forward(np.asarray(data.X, dtype=float), data.y, fdr=fdr))


_METHODS: dict[str, Callable[[bool, Simulation, int], np.ndarray]] = {
    "CFI": _cfi,
    "CFICV": _cross_validated,
    "D0CRT": _d0crt,
    "ModelXKnockoff": _model_x,
    "knockpy": _knockpy,
}
PEERS: dict[str, Peer] = {
    f"{name}-{setting}": partial(method, setting == "tuned")
    for name, method in _METHODS.items()
    for setting in ("default", "tuned")
}
