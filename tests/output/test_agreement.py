"""`explain`, the table and the frames say the same of every variable, whatever the table, the rate or the method."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes, load_wine
from sklearn.linear_model import LinearRegression

import paribus
from paribus._numbers import percent, probability
from paribus._output import exports, findings, sentences, tables, terminal
from paribus._output.explanation import position_of

RATES = {"fdr": 0.01}, {"fdr": 0.5}, {"fwer": 0.05}, {"fdp": 0.2}


def disagreements(selection):
    frame, run = selection.to_frame(), selection._run
    headings, cells = tables.table(selection, np.arange(len(frame)))
    for name in selection.names:
        k, text = position_of(selection, name), selection.explain(name)
        row, shown = frame.iloc[k], dict(zip(headings, (cell.text for cell in cells[k]), strict=True))
        checks = {
            "tested": run.tested[k] == ("was not tested" not in text),
            "selected": row.selected
            == (") was selected" in text or " was selected (" in text)
            == bool(shown["selected"]),
            **_of_the_sets(selection, k, text),
        }
        if run.tested[k]:
            checks |= _of_the_numbers(selection, row, shown, text)
        yield from ((check, name, shown, text) for check, holds in checks.items() if not holds)
    views = [terminal.full(selection), repr(selection), *map(selection.explain, selection.names)]
    document = json.loads(exports.as_json(selection))
    shares = [each["share"] or 0 for each in (*document["sets"], *document["variables"]) if "share" in each]
    shares += [float(each) / 100 for view in views for each in re.findall(r"([\d.]+)%", view)]
    if max(shares, default=0) > 1:
        yield "over 100%", max(shares)


def _of_the_sets(selection, k, text):
    is_in_one = any(selection.names[k] in each for each in selection.sets) and not selection.mask[k]
    checks = {"set": is_in_one == ("It is in a set of" in text or "It is a set of its own" in text)}
    checks["no effect, in a set"] = not (is_in_one and "no effect of its own" in text)
    if level := re.search(r"shows from fdr=(0\.\d+)", text):
        later = selection.select(fdr=float(level[1]))
        checks["closest set"] = any(selection.names[k] in each for each in later.sets)
    return checks


def _of_the_numbers(selection, row, shown, text):
    own = text.split("On its own")[0]
    checks = {"q-value": np.isnan(row.qvalue) or f"q-value {probability(row.qvalue)})" in own}
    checks["q-value and verdict"] = np.isnan(row.qvalue) or row.selected == (row.qvalue <= selection._rule.level)
    if selection.pvalue is not None:
        checks["p-value"] = f"(p-value {shown['p-value']}" in own
    for direction, word in sentences.WAYS.items():
        checks[direction] = (row.direction == direction) == (f"goes with {word}" in own)
    checks["curved"] = (row.direction == "curved") == ("is curved" in own)
    checks["differs"] = (row.direction == "differs") >= ("makes a difference" in own)
    if findings.leads_with_effects(selection):
        effect, interval = shown[selection._effects.effects.scale], shown["95% interval"]
        if effect and "So little of it is left" not in text:
            checks["effect"] = f"{effect} (95% interval {interval}) " in text and shown["step"].split("…")[0] in text
        checks["no slope"] = bool(interval) or "contrasts" in shown["step"] or "95% interval" not in text
    if ends := re.search(r"it explains (?:at most|(-?[\d.]+)% to) (-?[\d.]+)%", text):
        checks["share"] = shown["share"] == percent(row.share)
        checks["share within"] = float(ends[1] or 0) <= max(float(shown["share"][:-1]), 0) <= float(ends[2])
    return checks


def everywhere(selection, folder):
    selection.save(folder / "run.json")
    loaded = paribus.load(folder / "run.json")
    assert list(map(loaded.explain, loaded.names)) == list(map(selection.explain, selection.names))
    rates = RATES if selection.pvalue is not None else RATES[:2]
    return [each for one in (selection, *(loaded.select(**rate) for rate in rates)) for each in disagreements(one)]


def _patients():
    """With a duplicate, a form, a label and gaps."""
    X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    X = X.assign(again=X.bp, log_bmi=np.log(X.bmi), sex=X.sex.map({1: "a", 2: "b"}), s5=X.s5.where(X.s5 > 4.3))
    return paribus.select(X, y, rng=0)


def _wines():
    X, y = load_wine(return_X_y=True, as_frame=True)
    return paribus.select(X.iloc[:, :8], y == 1, features="auto", rng=0)


def _nearly_fixed():
    """One column is all but the whole outcome, and its estimate is above the outcome's variance."""
    X = pd.DataFrame(np.random.default_rng(0).standard_normal((60, 3)), columns=[*"abc"])
    return paribus.select(X, X.a**3 + 0.01 * X.b, rng=0)


@pytest.mark.parametrize("make", [_patients, _wines, _nearly_fixed])
def test_every_view_says_the_same(make, tmp_path):
    assert everywhere(make(), tmp_path) == []


@pytest.mark.parametrize("method", ["cpi", "pfi", "half-cpi"])
def test_a_mean_loss_over_draws_is_not_shown_as_a_share(method):
    X = np.random.default_rng(0).standard_normal((100, 2))
    model = LinearRegression().fit(X[:50], 3 * X[:50, 0])
    result = paribus.importance(X[50:], X[50:, 0] + 0.1 * X[50:, 1], model=model, cv="prefit", method=method, rng=0)
    assert result.estimate[0] > X[50:, 0].var()
    assert np.isnan(result.share).all()
    assert "share" not in repr(result).lower()
    with pytest.raises(paribus.InputError, match="no shares"):
        result.plot("share")
