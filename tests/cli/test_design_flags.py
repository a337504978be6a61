import json

import numpy as np


def test_matched_sets_and_labels(run, table):
    pairs = table.y.to_numpy().reshape(-1, 2) + np.random.default_rng(1).normal(0, 2, (60, 2))
    case = (pairs == pairs.max(1, keepdims=True)).ravel()
    table.assign(y=case, pair=table.index // 2, ward=table.index % 3 * 7).to_csv("pairs.csv", index=False)
    found = json.loads(run("select pairs.csv --target y --matched pair --labels ward --format json").stdout)
    assert found["settings"]["matched_sets"] == 60
    assert "dose" in found["selected"]
    assert sum(each["name"] == "ward" for each in found["effects"]) == 2
    assert "--matched" in run("select pairs.csv --target y --cluster pair", status=2).stderr


def test_entry(run, table):
    table.assign(y=np.exp(table.y), start=np.exp(table.y.min()) / 2, died=table.index % 4 > 0).to_csv(
        "t.csv", index=False
    )
    found = json.loads(run("select t.csv --target y --event died --entry start --format json").stdout)
    assert (found["settings"]["entry"], found["settings"]["columns"]) == ("start", 4)
