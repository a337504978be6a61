"""`select` as a scikit-learn feature selector."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from paribus._api import select
from paribus._data.features import FeatureChoice
from paribus._data.frames import column_names, is_frame
from paribus._errors import NothingToTestError, check_count
from paribus._output.results import Selection
from paribus._types import Bools, Name

_WAY_ON = "If the next step needs one, pass at_least=1."


class Selector(SelectorMixin, BaseEstimator):
    """Keep the columns that `paribus.select` finds, and those that it only adjusts for.

    Of each of its sets, the most plausible member is kept, and of a group every column. So are the columns that
    `features` leaves out, unless they are identifiers or constant.

    The parameters are those of `select`, with `random_state` for `rng`. `at_least` is the fewest columns to keep, for a
    next step that cannot do without any. Variables with the smallest p-values make up that number, at no error rate.

    Attributes
    ----------
    selection_
        The `Selection`. It is None if the table was too small to test; nothing is kept then, with a warning.

    Examples
    --------
    >>> import paribus
    >>> data = paribus.datasets.simulate("linear", n=300, p=30, rng=1)
    >>> paribus.Selector(fdr=0.01, random_state=0).fit_transform(data.X, data.y).shape
    (300, 5)
    """

    selection_: Selection | None

    def __init__(
        self,
        model: Any = None,
        *,
        fdr: float = 0.1,
        correction: str = "bh",
        cv: Any = 5,
        sampler: Any = None,
        features: FeatureChoice = None,
        task: str = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
        dependence: str = "auto",
        labels: Any = None,
        at_least: int = 0,
    ) -> None:
        self.model = model
        self.fdr = fdr
        self.correction = correction
        self.cv = cv
        self.sampler = sampler
        self.features = features
        self.task = task
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.dependence = dependence
        self.labels = labels
        self.at_least = at_least

    def fit(self, X: Any, y: Any, *, clusters: Any = None, **rows: Any) -> "Selector":
        """Select columns. The keywords are those of `select` that hold data, such as `sample_weight` or `event`.

        `sample_weight` is not in the signature because scikit-learn would then take it to mean repeated rows, which
        would count as more evidence.
        """
        if is_frame(X):
            validate_data(self, X, y, skip_check_array=True)
        else:
            # The checked y would lose the order of grades.
            X, _ = validate_data(self, X, y, accept_sparse="csr", ensure_all_finite="allow-nan", ensure_min_samples=2)
        options = self.get_params(deep=False)
        seed = options.pop("random_state")
        check_count("at_least", options.pop("at_least"), 0)
        rng = check_random_state(None) if seed is None else seed
        self.support_ = np.zeros(self.n_features_in_, dtype=bool)
        try:
            self.selection_ = select(X, y, clusters=clusters, rng=rng, progress=False, **options, **rows)
        except NothingToTestError as error:
            # A search over many small folds should go on, as it does when a fold has no discoveries.
            warnings.warn(f"No columns were kept. {error}", UserWarning, stacklevel=2)
            self.selection_ = None
            return self
        if not (kept := _kept(self.selection_, self.at_least)):
            warnings.warn(f"No columns were kept, as none was found to matter. {_WAY_ON}", UserWarning, stacklevel=2)
        self.support_[:] = [name in kept for name in column_names(X)]
        return self

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.target_tags.required = True
        return tags


def _kept(selection: Selection, at_least: int) -> set[Name]:
    run, members = selection._run, selection.members
    kept = {*run.adjusted, *(column for best, *_ in selection.sets for column in members[best])}
    for k in selection._evidence._ranking():
        if len(kept) >= at_least or not run.tested[k]:
            break
        kept.update(run.members[k])
    return kept
