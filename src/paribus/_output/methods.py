"""The paragraph that a paper can quote, written from the record of the run alone."""

from collections import defaultdict
from collections.abc import Mapping

from paribus._numbers import number, percent
from paribus._output import findings, pairs, verdicts
from paribus._output.text import counted
from paribus._results.selection import SelectionData
from paribus._types import Setting

_LIBRARIES = {"python": "Python", "numpy": "NumPy", "scipy": "SciPy"}
_LOSSES = {"squared": "squared", "absolute": "absolute", "brier": "Brier", "log_loss": "log"}
_LOSSES |= {name: name for name in ("integrated Brier", "ranked probability")}
_BUILT_IN = "the built-in one, a sparse regression on lines, curves and products with boosted trees where they help"
_REDRAWN = "{draws} a row of the variable given the others"
_METHODS = {
    ("select", "residual products and cpi"): (
        "Each variable was tested given all the others in three ways: for a linear and for a curved effect, by the "
        "product of its residuals with the outcome's (Shah and Peters 2020), and by conditional permutation importance "
        "(Chamma et al. 2023) with {draws} a row. "
        "{second}The p-values were combined by a weighted Bonferroni rule, whose weights, like any side that the "
        "linear test favoured, were chosen from the other variables."
    ),
    ("importance", "robust-cpi"): (
        f"Importance was estimated by Robust-CPI (Reyero Lobo 2024): the rise in {{loss}} loss when predictions "
        f"are averaged over {_REDRAWN}, scaled by K/(K+1) for K draws."
    ),
    ("importance", "half-cpi"): (
        f"Importance was estimated by 0.5CPI (Reyero Lobo 2024): half the mean rise in {{loss}} loss over {_REDRAWN}."
    ),
    ("importance", "cpi"): (
        f"Importance was estimated by conditional permutation (Chamma et al. 2023): the mean rise in {{loss}} loss "
        f"over {_REDRAWN}."
    ),
    ("importance", "loco"): (
        "Importance was estimated by LOCO: the rise in {loss} loss when the model is refitted without the variable."
    ),
    ("importance", "sage"): (
        "Importance was estimated by conditional SAGE (Covert et al. 2020): the mean fall in {loss} loss as the "
        "variable becomes known, over random orders of the variables. The unknown ones were drawn from a Gaussian "
        "copula, and the mean prediction was corrected by regression on the known ones."
    ),
    ("importance", "pfi"): (
        "The model's reliance on each variable was estimated by permutation feature importance: the mean rise in "
        "{loss} loss over {draws} a row from the variable's own values, regardless of the other columns."
    ),
    ("knockoffs", "held-out loss difference"): (
        "Variables were compared by CPI-knockoffs (Reyero Lobo 2024), whose statistic is the mean rise in held-out "
        "{loss} loss when a variable is redrawn given the others{averaged}, "
        "in {draws} of the statistic, each on one split of the rows."
    ),
    ("knockoffs", "refitted on all rows"): (
        "Variables were compared by paribus's own all-rows variant of CPI-knockoffs: a sparse regression was refitted "
        "with each variable and with a stand-in drawn given the others, and the statistic is the larger fall in loss, "
        "signed by the winner, in {draws}. A held-out split served only for the score and the diagnostics."
    ),
    ("knockoffs", "lasso"): (
        "Variables were compared with their knockoffs by the lasso coefficient difference, in {draws}."
    ),
    ("knockoffs", "shapley"): (
        "Variables were compared with their knockoffs by the Shapley-knockoff statistic, the rise in held-out {loss} "
        "loss when a variable gives way to its knockoff, averaged over that choice for the others, in {draws}."
    ),
}
_PERMUTED = (
    "Each variable was tested by conditional permutation (Chamma et al. 2023): the rise in held-out {loss} loss over "
    + _REDRAWN
    + "."
)
_REFITTED = (
    " Importances are {multiple}total Sobol indices: Robust-CPI (Reyero Lobo 2024), plus what the model's held-out "
    "errors gain from a refit with the variable's line and curves forced in."
)
_SETS = (
    "Sets of variables, in the sense of Wang et al. (2020), came from Gibbs draws of a spike-and-slab regression on "
    "lines, curves and products, with the number and size of the effects learned from the data. "
    "Each set's posterior chance of holding no effect was raised "
    "where other columns could imitate it, and small disjoint sets were chosen with a mean chance within the rate."
)
_EFFECTS = (
    "Each {scale} is the variable's slope in a regression on the terms that predict the outcome and on the variable's "
    "mean given all other columns. Its 95% interval uses a sandwich variance, and does not allow for the selection."
)
_ONE_ESTIMATE = (
    "Each variable had one estimate, from a regression of the outcome on {terms}, and on the curves and products that "
    "the data asked for, with the variable taken less its mean given the other columns. Its variance was a "
    "leverage-corrected sandwich, moderated towards the model's own variance, with Satterthwaite's degrees of freedom. "
    "The slope's test and its 95% interval invert the same likelihood ratio. The p-value combined that test, which had "
    "most of the level, with tests for a curve and in the direction that a model learnt on other rows (Lundborg et al. "
    "2024), by a weighted Bonferroni rule with fixed weights."
)
_TERMS = {"all columns": "all columns as lines", "chosen terms": "terms chosen stepwise"}
_ESTIMATES = "Effects are those estimates as {scale}s, and their intervals do not allow for the selection."
_SWINGS = (
    "Where a selected variable's slope could be none, the contrast between the extremes of its curve was given "
    "instead, with simultaneous 95% limits."
)
_OUTCOMES = {
    "survival": (
        "There were {events:,} events, and all other rows were censored. The hazard and the censoring were each "
        "modelled by Cox regression, with slopes that drift with time where needed, and the outcome's residuals were "
        "martingale residuals (Kook et al. 2023). Predictions were scored at the times {horizons}, by the Brier score "
        "with doubly robust weighting for censoring."
    ),
    "matched": (
        "The {events:,} cases ({event_code!r}) were compared with their controls within {matched_sets:,} sets, by the "
        "conditional logistic likelihood. Importances are of the log odds within the sets."
    ),
    "counts": "The rate was modelled by log-linear regression, with a Poisson or negative binomial variance.",
    "ordinal": "The grades ({grades}) were modelled by cumulative logits.",
}
_SECOND_TESTS = {
    "survival": "an effect that changes with time",
    "ordinal": "a change in the spread or skew of the grades",
}
_TREATMENT = (
    "The effect of {treatment} was measured as a difference in {treatment_scale}, by doubly robust pseudo-outcomes "
    "(Kennedy 2020) from {held_out}regressions of the arm and of the outcome. Their mean, with weights that balance "
    "those regressions' terms, gave the average effect."
)
_FORMAT_1_SELECT = (
    " The effect size is that of the test which most surely explains most, and understates the total Sobol index by "
    "whatever that test misses."
)


def methods_paragraph(selection: SelectionData) -> str:
    settings, versions = selection.settings, dict(selection._run.versions)
    own = versions.pop("paribus", "")
    libraries = ", ".join(f"{_LIBRARIES.get(name, name)} {version}" for name, version in versions.items())
    sentences = [
        *_data(selection),
        _method(selection),
        *_fitting(selection, settings),
        *[_SETS] * (findings.has_sets(selection) and selection._rule.rate == "fdr"),
        *_effects(selection),
        *[pairs.METHOD] * bool(pairs.headline(selection) and not settings.get("treatment")),
        *[verdicts.METHOD] * verdicts.has_bounds(selection),
        selection.guarantee,
        f"The rule selected {_found(selection)}.",
        f"The analysis used paribus {own} ({libraries}) with the random seed {selection.seed}.",
    ]
    return " ".join(sentences)


def _has_one_estimate(selection: SelectionData) -> bool:
    return selection.settings.get("test") == "one estimate"


def _effects(selection: SelectionData) -> list[str]:
    if (table := selection._effects) is None:
        return []
    wording = _ESTIMATES if _has_one_estimate(selection) else _EFFECTS
    return [wording.format(scale=table.effects.scale), *[_SWINGS] * any(table.slopes[k] for k in table.withheld)]


def _found(selection: SelectionData) -> str:
    run = selection._run
    groups = sum(len(run.measurements(k)) > 1 for k in selection.mask.nonzero()[0].tolist())
    singles = counted(int(selection.mask.sum()) - groups, "variable")
    found = f"{singles} and {counted(groups, 'group')}" if groups else singles
    return f"{found}, and the model added {counted(len(selection._chosen), 'set')}" if selection._chosen else found


def _data(selection: SelectionData) -> list[str]:
    run, settings = selection._run, selection.settings
    kind = findings.family(selection).noun
    sentences = [
        f"We analysed {findings.outcome_name(selection)} as {kind}, in a table of {settings['rows']:,} rows and "
        f"{counted(int(settings['columns'] or 0), 'other column')}."
    ]
    sentences += _outcome(selection)
    if settings.get("blocks"):
        sentences.append(
            f"The rows were split at random into {settings['blocks']} blocks, whose likelihoods were pooled; sets, "
            f"interactions, shapes and bounds were taken from one block of {settings['first_block_rows']:,} rows."
        )
    if settings.get("rows_left_out"):
        sentences.append(f"{counted(int(settings['rows_left_out'] or 0), 'further row')} could not be used.")
    if settings.get("missing_cells"):
        sentences.append(
            f"{settings['missing_cells']:,} cells were missing, in {settings['incomplete_rows']:,} rows; those "
            "rows were kept, and each variable was tested where it was observed."
        )
    if settings.get("dependence"):
        sentences.append(f"The analysis allowed for rows that are alike {settings['dependence']}.")
    if settings.get("strata"):
        sentences.append(f"Variances were taken within {settings['strata']:,} strata.")
    if settings.get("clusters"):
        sentences.append(f"The rows formed {settings['clusters']:,} clusters, taken as the independent units.")
    if settings.get("weighted"):
        sentences.append("Rows carried sampling weights.")
    tested = [members for members, is_tested in zip(run.members, run.tested, strict=True) if is_tested]
    if run.similarity is not None and settings["procedure"] == "knockoffs":
        sentences.append(
            "Strongly correlated columns were tested together, in groups found by average linkage without the outcome."
        )
    elif run.similarity is not None:
        sentences.append(
            "Strongly correlated columns were also tested as nested groups, found by average linkage without the "
            "outcome, and the smallest significant groups were reported."
        )
    elif groups := sum(len(run.measurements(k)) > 1 for k in run.tested.nonzero()[0].tolist()):
        sentences.append(f"{groups:,} of the {counted(len(tested), 'tested variable')} held several columns.")
    if run.forms:
        sentences.append("Columns that were one measurement in several forms were tested as one variable.")
    if (covered := len(set().union(*tested))) != settings["columns"]:
        sentences.append(f"The tests covered {covered:,} of the columns; the rest were only adjusted for or left out.")
    return sentences


def _outcome(selection: SelectionData) -> list[str]:
    settings = defaultdict(int, selection.settings)
    sentences = [_OUTCOMES[str(settings["task"])]] if settings["task"] in _OUTCOMES else []
    sentences += ["The event was {event_code!r}, in {events:,} rows."] * (
        settings["task"] == "classification" and bool(settings["events"])
    )
    sentences += ["The exposure entered as an offset."] * bool(settings["exposure"])
    sentences += ["Each row was at risk only after its time of entry."] * bool(settings["entry"])
    # Format 2 fitted them on all rows.
    sentences += [_TREATMENT.replace("{held_out}", "cross-fitted " * bool(settings["treatment_folds"]))] * bool(
        settings["treatment"]
    )
    return [sentence.format_map(settings) for sentence in sentences] + findings.treatment_sentences(selection)


def _method(selection: SelectionData) -> str:
    settings, evidence = selection.settings, findings.evidence_of(selection)
    procedure, method, loss = (str(settings.get(key)) for key in ("procedure", "method", "loss"))
    method = str(settings.get("statistic", method))
    draws = len(evidence.statistic) if procedure == "knockoffs" else int(settings.get("draws") or 0)
    # In formats 1 and 2, `select` with the user's model is one of the methods of `importance`.
    wording = _METHODS.get((procedure, method)) or _METHODS.get(("importance", method), "The method was {method}.")
    averaged = settings.get("averaged_draws", 32)  # format 1 had no choice
    wording = wording.replace("{averaged}", "" if averaged == 1 else f" (averaged over {averaged} redraws)")
    second = None if settings.get("treatment") else _SECOND_TESTS.get(str(settings["task"]))
    wording = wording.replace("{second}", f"A fourth test looked for {second}. " if second else "")
    if _has_one_estimate(selection):
        sizes = _REFITTED if settings.get("effect") == "refitted" else f" {wording}" * (procedure == "importance")
        wording = _ONE_ESTIMATE + sizes
    elif settings.get("effect") == "refitted":
        wording = (wording if procedure == "select" else _PERMUTED) + _REFITTED
    elif method == "residual products and cpi":
        wording += _FORMAT_1_SELECT
    if settings.get("is_score"):
        wording = wording.replace(", scaled by K/(K+1) for K draws", "")
        wording = wording.replace("{loss} loss", "the loss, taken as the best possible {loss} less that reached,")
    return wording.format(
        method=method,
        terms=_TERMS.get(str(settings.get("regression")), "the columns"),
        multiple="twice the " * (method == "cpi"),
        draws=counted(draws, "draw"),
        loss=_LOSSES.get(loss, repr(loss)),
    )


def _fitting(selection: SelectionData, settings: Mapping[str, Setting]) -> list[str]:
    sentences = []
    if sampler := settings.get("sampler"):
        extra = settings.get("unlabeled_rows")
        source = "the built-in sampler" if sampler == "built-in" else f"the sampler {sampler!r}"
        sentences.append(
            f"Draws came from {source}" + (f", which also used {extra:,} unlabeled rows." if extra else ".")
        )
    if selection.score is not None:
        model, splits = str(settings.get("model")), int(settings.get("splits") or 1)
        model = _BUILT_IN if model == "built-in" else model
        over = f" over {splits} splits" if splits > 1 else ""
        sentences.append(
            f"The model was {model}. It was scored on held-out rows{over}, where its "
            f"{findings.score_name(selection)} was {number(selection.score)}."
        )
    if (share := settings.get("model_share")) is not None:
        sentences.append(
            f"It was tested beside {_BUILT_IN}, and had {percent(float(share))} of the weight in the importances, "
            "which describe the population."
        )
    return sentences
