"""From the outcome's values, the task and the model to a family."""

from typing import Any

import numpy as np

from paribus._data.outcome import Response
from paribus._errors import InputError, check_choice
from paribus._families import families, family_of, tasks
from paribus._families.estimators import classifies
from paribus._families.family import Family
from paribus._families.survival_models import is_survival_model
from paribus._families.treatment import Treatment

_NEEDED_TASKS = {"event": "survival", "exposure": "counts", "matched": "matched"}


def read_outcome(response: Response, task: str, model: Any) -> Family:
    check_choice("task", task, tasks())
    if response.matched is not None:
        if model is not None:
            raise InputError("A model of single rows cannot compare them within matched sets; leave out model.")
        task = "auto" if task == "classification" else task
    for role, needed in _NEEDED_TASKS.items():
        if role in response.companions and task not in ("auto", needed):
            raise InputError(f"With {role}, the task is {needed!r}, and not {task!r}.")
        if role in response.companions and model is not None and classifies(model):
            raise InputError(f"With {role}, the task is {needed!r}, but the model is a classifier.")
    if response.treatment is None:
        if response.event is None and is_survival_model(model):
            raise InputError("The model is one for censored times, so pass the times as y, and event with them.")
        return _family(response, task, model)
    if model is not None and classifies(model):
        raise InputError("With a treatment, the model predicts each row's effect, so it must be a regressor.")
    if is_survival_model(model):
        raise InputError("With a treatment, the model predicts each row's effect, so it must be a plain regressor.")
    return Treatment.on(_family(response, task, None), response)


def _family(response: Response, task: str, model: Any) -> Family:
    if np.ptp(response.values) == 0:
        only = response.values[:1] if response.levels is None else response.levels[response.values[:1].astype(int)]
        advice = "so nothing can explain it" if response.event is None else "so pass the event itself as the outcome"
        raise InputError(f"The outcome has only one class or value, {only.tolist()[0]!r}, {advice}.")
    suited = [each for each in families() if model is None or family_of(each).takes_classifiers == classifies(model)]
    fallback = suited[-1]  # whose own check then names what is wrong
    if task not in ("auto", *suited):
        raise InputError(f"The task is {task!r}, but the model is one for {fallback}.")
    is_guess = task == "auto" and model is None
    if task == "auto":
        task = next((each for each in suited if family_of(each).claims(response)), fallback)
    return family_of(task).read(response, is_guess)
