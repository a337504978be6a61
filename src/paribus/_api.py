"""The three public functions, each a short recipe over the methods."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from paribus._blocks.run import Recipe, population_result
from paribus._data.features import FeatureChoice
from paribus._data.row_blocks import BY_ROW, NEED_ALL_ROWS, Source
from paribus._data.splits import is_prefit
from paribus._errors import InputError, check_choice, check_count
from paribus._families.losses import LossChoice
from paribus._inference.rule import Rule
from paribus._methods.accounts.gather import gather_effects
from paribus._methods.estimates.directions import combine_directions
from paribus._methods.estimates.estimates import estimate_features
from paribus._methods.knockoffs.choose import check_arguments, knockoff_statistics, with_disjoint_groups
from paribus._methods.stand_ins import hidden_variables
from paribus._methods.testing import holds_in_series
from paribus._output.results import Importance, Knockoffs, Selection, public
from paribus._progress import reporting
from paribus._recipes import SELECT, fitted_to_rows, of_the_model
from paribus._record import record
from paribus._samples import takes_samples
from paribus._seeds import RandomSource

METHODS = ("robust-cpi", "half-cpi", "cpi", "loco", "sage", "pfi")
ESTIMANDS = ("auto", "population", "model")

_TABLE = "X", "features", "labels", "missing", "unlabeled", "event_code"
_CHOICES = "model", "sampler", "dependence", "task", "rng", "n_jobs"


@takes_samples
def select(
    X: Any,
    y: Any,
    *,
    model: Any = None,
    fdr: float = 0.1,
    correction: str = "bh",
    cv: Any = 5,
    sampler: Any = None,
    features: FeatureChoice = None,
    labels: Any = None,
    missing: Any = None,
    clusters: Any = None,
    sample_weight: Any = None,
    frequency: Any = None,
    event: Any = None,
    event_code: Any = None,
    exposure: Any = None,
    treatment: Any = None,
    entry: Any = None,
    matched: Any = None,
    strata: Any = None,
    time: Any = None,
    dependence: str = "auto",
    unlabeled: Any = None,
    task: str = "auto",
    rng: RandomSource = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Selection:
    """Find the variables, and the sets of variables, that matter for `y`, at a stated false discovery rate.

    Each variable has one estimate: its slope in a regression of the outcome, taken on what the other columns leave of
    it. The effect, its interval and most of the p-value come from that. The rest of the level goes to tests for a curve
    and for whatever a model learns on other rows. Benjamini–Hochberg then selects.

    Correlated columns hide each other from those tests. So `.sets` adds sets of which at least one member matters, each
    as small as the data allow, from a Bayesian model in which few columns have an effect.

    Parameters
    ----------
    X
        A NumPy array, or a pandas or polars frame. Labels, dates and missing cells are fine. Or the path of a Parquet
        file or folder, or a Dask frame; `y` and the other values for each row may then be names of its columns.
        Past 200,000 rows, any table is analysed a block of rows at a time.
    y
        One number, class label or grade for each row. Grades are an ordered categorical or a polars Enum. Rows without
        one are left out, with a note.
    model
        A scikit-learn-compatible estimator or pipeline. What it learns is tested beside the rest, so a good model finds
        more and a poor one does no harm. Every figure still describes the data, but `score` is this model's.
    fdr
        The expected share of false discoveries among the selected variables, and among the sets.
    correction
        "bh", or "by" for Benjamini–Yekutieli, which allows any dependence between the p-values and finds less.
    cv
        How rows are held out from the model; see `importance`.
    sampler
        In place of the built-in sampler: a scikit-learn regressor, a (regressor, classifier) pair, or an object with
        a `draw_conditional(X, columns, n_draws, rng)` method.
    features
        A list of the columns to test, the rest being only adjusted for; a mapping from group names to columns; or
        "auto", to report strongly correlated columns as groups where they cannot be told apart.
    labels
        A list of the columns whose numbers are labels and not amounts, such as a hospital's number. Each is one
        variable, with a contrast for each level. `model` still gets the column as it is in X.
    missing
        Codes that stand for no value, such as -9 or [999, "refused"], in every column and the outcome; or a mapping
        from columns to their codes, in which the outcome goes by its own name or "y".
    clusters
        A label for each row, such as the patient. Clusters, not rows, are then the independent units.
    sample_weight
        A sampling weight for each row. Only their ratios count.
    frequency
        For a table of counts, how many separate observations each row stands for, up to 2,000,000 in all. The result
        is that of the repeated rows with `dependence="ignore"`. Never pass a survey's weights here.
    event
        For a censored time `y`, whether each time ended in the event. `y` may instead be scikit-survival's structured
        array. A variable then matters if it changes the hazard.
    event_code
        The value of `event` that marks the event, unless that is 1 or True. All other values count as censored.
    exposure
        For a count `y`, how long or how much each row was observed. A variable then matters if it changes the rate.
    treatment
        The arm of each row, one of two. A variable then matters if it changes the treatment's effect, as a difference.
        The result also gives the average effect, and the overlap of the arms.
    entry
        For a censored time `y`, the time after which each row was under observation: a late entry, or the start of a
        start-stop row.
    matched
        For cases and controls that were matched, the set of each row. Rows are then compared only within their sets,
        as in conditional logistic regression.
    strata
        For a survey, the stratum of each row. Variances are then taken within strata.
    time
        A number or date for each row. Trends, cycles and the likeness of close rows are then allowed for.
    dependence
        "auto" looks for copied rows, and for rows that are alike along their order, along a time or within the levels
        of a column. It allows for what it finds, with a note; the order alone can only widen intervals. "ignore" allows
        only for `clusters` and `time`.
    unlabeled
        More rows of X, without an outcome, for the sampler.
    task
        "regression", "classification", "ordinal", "counts", "survival" or "matched". "auto" follows `event`,
        `exposure`, `matched` and ordered labels, and takes other labels, and numbers with at most five different
        values, as classes.
    rng
        A seed or a NumPy generator, which the result records. Without `model`, the answer does not depend on it.
    n_jobs
        Workers, as in joblib. The result does not depend on it.
    progress
        Whether long work shows its step and its time on standard error. By default it does on a terminal.

    References
    ----------
    Shah and Peters (2020), The Hardness of Conditional Independence Testing and the Generalised Covariance Measure.

    Examples
    --------
    >>> import paribus
    >>> data = paribus.datasets.simulate("linear", n=300, p=30, rng=1)
    >>> paribus.select(data.X, data.y, fdr=0.05, rng=0).selected
    [0, 1, 2, 3, 4]
    """
    rule = Rule.of(fdr=fdr, correction=correction)
    _check_prefit(model, cv)
    arguments = _shared(locals(), is_canonical=sampler is None)
    with reporting("Working", progress):
        return public(population_result(arguments, Recipe(SELECT, cv))._apply(rule))


@takes_samples
def importance(
    X: Any,
    y: Any,
    *,
    model: Any = None,
    method: str = "robust-cpi",
    estimand: str = "auto",
    cv: Any = 5,
    loss: LossChoice = "auto",
    sampler: Any = None,
    n_draws: int | None = None,
    features: FeatureChoice = None,
    labels: Any = None,
    missing: Any = None,
    clusters: Any = None,
    sample_weight: Any = None,
    frequency: Any = None,
    event: Any = None,
    event_code: Any = None,
    exposure: Any = None,
    treatment: Any = None,
    entry: Any = None,
    matched: Any = None,
    strata: Any = None,
    time: Any = None,
    dependence: str = "auto",
    unlabeled: Any = None,
    task: str = "auto",
    rng: RandomSource = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Importance:
    """Estimate how much each variable matters, with an interval and a p-value.

    The target is the total Sobol index, E[(y − E[y | all columns but j])²] − E[(y − E[y | all columns])²]: the
    variance of the outcome that only variable j explains. Every loss is taken on rows the model was not fitted on.

    For the population, your model is mixed into the built-in one as far as it predicts better, and the p-values are
    those of `select`. With the default loss, the three conditional permutation methods then also refit with each
    variable forced in, and give the estimates of `select`. For a model, each method is its formula on that model alone.

    Parameters
    ----------
    X, y, model, sampler, features, labels, missing, clusters, sample_weight, frequency, strata, time, dependence
        As for `select`.
    event, event_code, exposure, treatment, entry, matched, unlabeled, task, rng, n_jobs, progress
        As for `select`.
    method
        With K = `n_draws` draws of the variable given the others, each less the original loss:
        "robust-cpi", K/(K+1) times the loss of the mean prediction; "cpi", the mean loss, which is twice the index;
        "half-cpi", half of that. "loco" refits the model without the variable. "sage" is its Shapley share of all that
        the columns predict, so near copies share their credit. "pfi" shuffles it, which measures a model's reliance on
        it and not whether it matters given the others.
    estimand
        What the estimates and intervals describe: the "population" that the rows came from, or the fitted "model".
        "auto" is the model with `cv="prefit"` or "pfi", and otherwise the population.
    cv
        A number of folds, a share of rows to hold out once, a scikit-learn splitter, (train, test) index pairs, or
        "prefit": the model is fitted already, and has not seen these rows.
    loss
        "squared", "absolute", "brier", "log_loss", or a function of (y_true, y_pred) that gives one value a row; or
        "concordance", or a scikit-learn scorer or its name, such as "roc_auc", whose fall is then the importance.
        "auto" is squared loss for a number and the Brier score for classes, the two that give a Sobol index.
        Grades get the ranked probability score, and censored times the integrated Brier score.
    n_draws
        Draws for each row: 50 by default, and as many as `select` makes where the estimates are those of `select`. For
        "robust-cpi" this is the calibration size. For "sage" it is the least number of orders, 32 by default.

    References
    ----------
    Reyero Lobo (2024), Statistical Inference for Variable Importance in High-Dimensional and Highly Correlated
    Settings. Chamma, Engemann and Thirion (2023), Statistically Valid Variable Importance Assessment through
    Conditional Permutations. Covert, Lundberg and Lee (2020), Understanding Global Feature Contributions With Additive
    Importance Measures.

    Examples
    --------
    >>> import paribus
    >>> data = paribus.datasets.simulate("linear", p=20, rng=0)
    >>> result = paribus.importance(data.X, data.y, rng=0)
    >>> int(result.estimate.argmax()), result.select(fwer=0.05).selected
    (4, [0, 1, 2, 3, 4])
    """
    _check_combination(method, estimand, model, cv, sampler, n_draws, unlabeled)
    is_of_model = estimand == "model" or (estimand == "auto" and (is_prefit(cv) or method == "pfi"))
    if matched is not None and (is_of_model or method in ("loco", "sage")):
        raise InputError("Of matched sets, only the population's 'robust-cpi', 'half-cpi' or 'cpi' can be estimated.")
    arguments = _shared(locals(), is_canonical=sampler is None and (model is None or not is_of_model))
    recipe = Recipe(method, cv, loss, n_draws, features is None)
    with reporting("Working", progress):
        if is_of_model:
            return public(of_the_model(fitted_to_rows(**arguments | Source.of(arguments).whole()), *recipe))
        return public(population_result(arguments, recipe))


@takes_samples
def knockoffs(
    X: Any,
    y: Any,
    *,
    method: str = "cpi",
    model: Any = None,
    sampler: Any = None,
    n_draws: int | None = None,
    cv: Any = "auto",
    features: FeatureChoice = None,
    labels: Any = None,
    missing: Any = None,
    clusters: Any = None,
    sample_weight: Any = None,
    frequency: Any = None,
    event: Any = None,
    event_code: Any = None,
    exposure: Any = None,
    treatment: Any = None,
    entry: Any = None,
    matched: Any = None,
    strata: Any = None,
    time: Any = None,
    dependence: str = "auto",
    unlabeled: Any = None,
    task: str = "auto",
    rng: RandomSource = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    n_averaged: int | None = None,
) -> Knockoffs:
    """Compare each variable with a stand-in that cannot matter, to select with `.select(fdr=...)`.

    A variable's statistic W is large and positive if it matters, and as likely negative as positive if not. One draw
    selects W ≥ t, for the smallest t with (1 + #{W ≤ −t}) / #{W ≥ t} ≤ fdr; several draws are combined by their
    e-values. Neither can select fewer than 1 / fdr variables, so for a handful of real ones use `select`.

    Parameters
    ----------
    X, y, event, event_code, exposure, treatment, entry
        As in `select`.
    matched
        Refused, as no knockoff keeps to a matched set. Use `select`.
    method
        "cpi": W is the loss with the variable drawn given the others, less the loss with the variable itself.
        "lasso": W = |β| − |β̃|, from a linear, logistic or multinomial lasso on the columns and their knockoffs.
        "shapley": W is the held-out loss with the knockoff less that with the variable, averaged over the ways of
        giving each other variable its own value or its knockoff.
    model
        For "cpi" and "shapley", a scikit-learn-compatible estimator in place of the built-in model.
    sampler
        For "cpi", a conditional sampler as in `select`. Otherwise "sequential", for any column types; a regressor or
        (regressor, classifier) pair to make sequential knockoffs with; "gaussian"; a `GaussianKnockoffs`; or an object
        with a `draw_knockoffs(X, rng)` method. The default is "gaussian" if X looks normal, and else "sequential".
    n_draws
        The rows of `statistic`. More draws depend less on the seed, and select more cautiously. The default is 20 for
        "cpi" on all rows, 1 for "lasso", and otherwise one for each split.
    cv
        A share of rows to hold out, a number of folds, a splitter, index pairs or "prefit"; each split makes a draw of
        its own. "auto" holds out 0.3, except for "cpi" with the built-in model and no clusters: that is our own
        construction, which refits on all rows with the variable and with each stand-in, and takes for W the larger fall
        in loss, signed by the winner.
    n_averaged
        For "cpi" on held-out rows, the conditional draws that each W is averaged over, 32 by default.
        `cv=0.3, n_averaged=1` gives CPI-knockoffs exactly as published.
    features
        A list of the columns to test, the rest being only adjusted for; a mapping from group names to columns; or
        "auto", to test strongly correlated columns as groups.
    clusters
        A label for each row, such as the patient. Only "cpi" takes them.
    labels, missing, sample_weight, frequency, strata, time, dependence, unlabeled, task, rng, n_jobs, progress
        As in `select`.

    References
    ----------
    Candès, Fan, Janson and Lv (2018), Panning for Gold: Model-X Knockoffs for High-Dimensional Controlled Variable
    Selection.

    Examples
    --------
    >>> import paribus
    >>> data = paribus.datasets.simulate("linear", n=300, p=20, rng=1)
    >>> paribus.knockoffs(data.X, data.y, rng=0).select(fdr=0.2).selected
    [0, 1, 2, 3, 4]
    """
    check_arguments(method, model, sampler, cv, n_draws, n_averaged)
    _check_prefit(model, cv)
    if matched is not None:
        raise InputError("Knockoffs are drawn without regard to matched sets, so they would be wrong; use select.")
    is_own = method == "cpi" and model is None
    arguments = _shared(locals(), sampler=sampler if method == "cpi" else None, is_canonical=is_own and sampler is None)
    with reporting("Working", progress):
        nuisances = fitted_to_rows(**arguments | Source.of(arguments).whole())
        nuisances = with_disjoint_groups(nuisances)
        found, fit, assumptions = knockoff_statistics(nuisances.in_blocks(), method, sampler, cv, n_draws, n_averaged)
        estimates = cache(partial(estimate_features, nuisances, nuisances.problem.tested_columns[0]))
        if nuisances.problem.is_series:
            found = replace(
                found, values=np.where(holds_in_series(nuisances, estimates()), found.values, found.values.clip(max=0))
            )
        stand_clear = (found.values > -found.values.min(1, keepdims=True)).mean(0) >= 0.5
        notes = hidden_variables(nuisances, stand_clear) if features is None else []
        told = gather_effects(nuisances, estimates(), combine_directions(estimates().pvalues())) if is_own else None
        run = record(nuisances, "knockoffs", method, assumptions, fit, [found], notes, told)
        return Knockoffs(run, found.values, found.checks)


def _shared(given: Mapping[str, Any], **more: Any) -> dict[str, Any]:
    """Of a public function's arguments, those that all three have, for `fitted_to_rows`."""
    cv = given["cv"]
    lists_rows = not isinstance(cv, str) and (isinstance(cv, Iterable) or hasattr(cv, "test_fold"))
    if given["frequency"] is not None and lists_rows:
        raise InputError("With frequency, a row is many observations, so cv cannot list rows; give a number of folds.")
    return {key: given[key] for key in (*_TABLE, *BY_ROW, *NEED_ALL_ROWS, *_CHOICES)} | {
        "prefit": is_prefit(cv),
        **more,
    }


def _check_combination(
    method: str, estimand: str, model: Any, cv: Any, sampler: Any, n_draws: int | None, unlabeled: Any
) -> None:
    check_choice("method", method, METHODS)
    check_choice("estimand", estimand, ESTIMANDS)
    if method == "pfi" and estimand == "population":
        raise InputError("PFI measures a model's reliance on a variable, so it cannot describe the population.")
    _check_prefit(model, cv)
    if n_draws is not None:
        check_count("n_draws", n_draws)
    if method == "loco" and is_prefit(cv):
        raise InputError("LOCO refits the model without each variable, so it cannot use cv='prefit'.")
    if method == "loco" and n_draws is not None:
        raise InputError("LOCO makes no draws, so n_draws (--draws) does not apply.")
    if method in ("loco", "pfi") and (sampler is not None or unlabeled is not None):
        raise InputError(f"The method {method!r} uses no conditional sampler, so sampler and unlabeled do not apply.")


def _check_prefit(model: Any, cv: Any) -> None:
    if is_prefit(cv) and model is None:
        raise InputError("cv='prefit' needs a fitted model; pass it as model.")
