"""Results built from made-up numbers, so that these tests neither wait for nor depend on the statistics."""

from dataclasses import replace

import matplotlib
import numpy as np
import pytest

from paribus import Importance, Knockoffs
from paribus._results.base import Run, Traces

matplotlib.use("agg")

HOSTILE = [
    "<b>x</b>",
    "$x^2$",
    "$\\nope{$",
    "[red]",
    "=1+1",
    "@SUM(A1)",
    '"><img src=x onerror=document.title=1>',
    "</script><script>document.title=1</script>",
    "{{ 7 * 7 }}",
    "clear\x1b[2J\x07\x00\x9b",
    "two\r\nlines\u202e\ud800",
    "größe",
]


class Build:
    hostile = HOSTILE

    def run(self, names, procedure, method, signals, **settings):
        rng, traced = np.random.default_rng(0), np.arange(min(len(names), 12))
        loss, rise = rng.chisquare(1, 40), 1 / (1 + traced) * (traced < signals)
        differences = rng.normal(size=(len(traced), 40))
        perturbed = loss + rise[:, None] * differences**2
        settings = {
            "procedure": procedure,
            "method": method,
            "outcome": "y",
            "task": "regression",
            "rows": 80,
            "columns": len(names),
            "clusters": None,
            "weighted": False,
            "unlabeled_rows": 0,
            "sampler": "built-in",
            "model": "Ridge()",
            "loss": "squared",
            "splits": 5,
            "draws": 50,
            **settings,
        }
        return Run(
            names=tuple(names),
            members=tuple((name,) for name in names),
            tested=np.ones(len(names), dtype=bool),
            similarity=None,
            notes=(f"A note on {names[0]}.",),
            seed=7,
            settings=settings,
            versions={"paribus": "0.1.0", "numpy": "2.0.0", "python": "3.11.0"},
            score=0.5,
            assumptions="Rows must be independent.",
            traces=Traces(traced, 2 * np.arange(40), loss, perturbed, differences, 1.0, 1 + rise),
        )

    def importance(self, names=30, signals=4, method="robust-cpi", untested=(), **settings):
        names = [f"x{j}" for j in range(names)] if isinstance(names, int) else names
        rng, is_signal = np.random.default_rng(1), np.arange(len(names)) < signals
        estimate = np.where(is_signal, 12 / (1 + np.arange(len(names))), rng.normal(0, 0.02, len(names)))
        pvalue = np.where(is_signal, 10.0 ** -(6 + estimate), rng.uniform(0.05, 1, len(names)))
        run = self.run(names, "importance", method, signals, **settings)
        run = replace(run, tested=np.array([name not in untested for name in names]))
        return Importance(run, estimate, 0.02 + abs(estimate) / 8, pvalue, True, 40.0, 79.0)

    def knockoffs(self, names=60, signals=25, draws=3, method="cpi", **settings):
        names = [f"x{j}" for j in range(names)] if isinstance(names, int) else names
        rng = np.random.default_rng(2)
        statistic = rng.normal(0, 0.2, (draws, len(names)))
        statistic[:, :signals] += np.linspace(5, 1.5, signals)
        return Knockoffs(self.run(names, "knockoffs", method, signals, **settings), statistic, {"symmetry": 0.4})

    def grouped(self, names=10):
        """The first column stands alone; of the next three, only the closest pair can be told to matter."""
        single = self.importance(names, signals=1)
        run, names = single._run, single.names
        groups = [names[1:3], names[1:4], names[4:6]]
        run = replace(
            run,
            names=(*names, *(" | ".join(group) for group in groups)),
            members=(*run.members, *map(tuple, groups)),
            tested=np.ones(len(names) + 3, dtype=bool),
            similarity=np.append(np.ones(len(names)), [0.97, 0.8, 0.9]),
        )
        more = {"estimate": [3, 3.1, 0], "std_error": [0.4, 0.4, 0.02], "pvalue": [1e-8, 1e-8, 0.6]}
        return replace(single, _run=run, **{key: np.append(getattr(single, key), more[key]) for key in more})


@pytest.fixture(scope="session")
def build():
    return Build()
