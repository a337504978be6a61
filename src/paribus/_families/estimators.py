"""What a user's model says of its own kind."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, is_classifier, is_regressor

from paribus._errors import InputError


def classes_of(model: Any) -> np.ndarray | None:
    """None unless it is a fitted classifier. CatBoost gives its regressors an empty `classes_`."""
    classes = getattr(model, "classes_", None)
    return None if classes is None or not len(classes) else np.asarray(classes)


def declares_kind(model: Any) -> bool:
    is_tagged = isinstance(model, BaseEstimator) or hasattr(model, "__sklearn_tags__")
    return is_tagged and (is_classifier(model) or is_regressor(model))


def classifies(model: Any) -> bool:
    # A stack has `predict` only once it is fitted.
    predicts = any(hasattr(model, name) or hasattr(type(model), name) for name in ("predict", "predict_proba"))
    if isinstance(model, type) or not predicts:
        raise InputError(f"model must be a scikit-learn-compatible estimator, such as Ridge(), not {model!r}.")
    if declares_kind(model):
        return bool(is_classifier(model))
    # Also class Mine(BaseEstimator, ClassifierMixin), whose order of bases loses the tags.
    return isinstance(model, ClassifierMixin) or hasattr(model, "predict_proba") or classes_of(model) is not None
