"""On an ordinary table with straight-line effects, `select` gives the textbook's answer. make.R wrote R's."""

import json
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

import paribus
from paribus._inference.adjusted import Adjusted
from paribus._methods.estimates.design import _lines

HERE = Path(__file__).parent
FITS = json.loads((HERE / "reference.json").read_text())["fits"]
KEYWORDS = {"weight": "sample_weight", "cluster": "clusters", "exposure": "exposure", "event": "event"}


@cache
def beside_r(case, is_straight=True):
    """R's coefficients, each with our effect and limits on the scale of the link.

    Now and then a search takes a curve by chance. With `is_straight` none is used, and the two must agree closely.
    """
    table = pd.read_csv(HERE / f"{case}.csv")
    y, keywords = table.pop("y"), {word: table.pop(name) for name, word in KEYWORDS.items() if name in table}
    with ExitStack() as stack:
        if is_straight:
            instruments, terms = Adjusted.instruments, "paribus._methods.estimates.directions.design_terms"
            stack.enter_context(patch(terms, lambda nuisances, *_: _lines(nuisances)))
            stack.enter_context(patch.object(Adjusted, "instruments", lambda fit, x, *_: instruments(fit, x, x)))
        result = paribus.select(table, y, **keywords, task="ordinal" if case == "polr" else "auto")
    ours, theirs = result.effects_frame(), pd.DataFrame(FITS[case]["coefficients"])
    if result.settings["effect_scale"] != "difference":
        ours[["effect", "low", "high"]] = np.log(ours[["effect", "low", "high"]])
    theirs["reference"] = theirs["name"].map({"site": "control", "flag": "0"}).fillna("")
    theirs.loc[theirs["name"] == "flag", "level"] = "1"
    theirs["outcome"] = [f"{each!r} against 'a'" for each in theirs["class"]]
    keys = ["name", "level", "reference", *["outcome"] * (case == "multinom")]
    # A coefficient that we do not give is NaN here, and fails every comparison.
    return theirs.merge(ours, how="left", on=keys, validate="one_to_one").set_index(keys)


@pytest.mark.parametrize("case", FITS)
def test_coefficients_are_those_of_r(case):
    rows = beside_r(case)
    distance = (rows.effect - rows.value).abs() / rows.sandwich_error
    assert distance[~(distance <= (0.25 if case == "multinom" else 0.05))].to_dict() == {}


BY_CHANCE = pytest.mark.xfail(strict=True, reason="Two chance curves of income move one of 16 slopes by 0.57 errors.")


@pytest.mark.parametrize("case", [pytest.param(each, marks=[BY_CHANCE] * (each == "multinom")) for each in FITS])
def test_the_default_stays_within_half_a_standard_error(case):
    rows = beside_r(case, is_straight=False)
    assert ((rows.effect - rows.value).abs() <= rows.sandwich_error / 2).all()


@pytest.mark.parametrize("case", FITS)
def test_intervals_are_as_wide_as_those_of_r(case):
    rows = beside_r(case)
    width = (rows.high - rows.low) / (2 * FITS[case]["quantile"] * rows.sandwich_error)
    of_the_model = rows.model_error / rows.sandwich_error * 1.02  # our quantile is t's where R's is the normal's
    # Clusters that weigh unequally leave fewer degrees of freedom; a class is compared on the rows of its pair.
    widest = 1.15 if case in ("clusters", "multinom") else 1.1
    assert width[~width.between(np.minimum(of_the_model, 0.9), np.maximum(of_the_model, widest))].to_dict() == {}
