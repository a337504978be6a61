"""Writing docs/comparison.md from the repeats that the two halves of the comparison have saved."""

from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from statistics import median

from studies.cells import Measures, Summary, summarise
from studies.compared_tables import FDR
from studies.digest import peers_digest, present_digest
from studies.page import figure, markdown, present_commit, reported_repeats
from studies.peers import PEERS
from studies.real_tables import RESISTANCE_FDR

Repeats = Mapping[str, Sequence[Measures]]
"""By cell."""
_VARIABLES, _SETS = ("fdr", "power"), ("set fdr", "covered")

_PAGE = """# Comparison with other tools

`make comparison` runs every method on the same tables at an FDR of 0.1, and writes this page. The figures are of commit
{commit}, with {versions}, and susieR 0.14.

Cells are **FDR / power**, each ± one Monte Carlo standard error. An FDR is in bold where it is over two standard errors
above its level. For sets, power is the share of the true variables that lie in a set. *Regression* is R's `lm` or
logistic `glm` on all columns, with Benjamini–Hochberg. susieR gives 90% sets, and is otherwise at its defaults.

## Ordinary tables

Three effects planted on each of [48 real tables](credits.md): lines, lines on a yes or no, or a U, step or wave.

{ordinary}

## Real tables of near copies

Four lines planted on the [columns of real studies](guarantees.md#the-designs). `proteins` and `genes` have too few rows
for the regression.

{planted}

On `resistance`, which has dozens of effects among rare mutations, knockpy at an FDR of 0.2 gives {resistance}.
[Ours](measured.md#selection) is on the same tables.

## Simulated tables

They have 500 rows, and 60 columns for `weak` and 30 for the rest, as several peers take minutes on wider ones. `weak`
has faint lines, `even` effects with no linear trace, and `curved` null columns that are curved functions of true ones.
Seconds are the median CPU time for `weak`, from separate runs.

{simulated}

| peer | default | tuned |
|---|---|---|
| hidimstat's CFI (one 70/30 split) and CFICV (3 folds) | a cross-validated lasso, as they have no default model | \
LightGBM, with 10 permutations |
| its D0CRT | tests the tenth of the columns that a lasso ranks highest | tests half |
| its ModelXKnockoff | one draw | five draws, aggregated |
| knockpy | Gaussian MVR knockoffs with the lasso | with a random forest's statistic |

## Other outcomes

The classical fit in R on all columns, with Benjamini–Hochberg; `forest` is grf's causal forest, tested by its best
linear projection. [Our figures](measured.md#censored-times-counts-grades-and-treatments) start from the same tables.

{outcomes}

## Effects beside a classical fit

On 800 rows of 20 correlated columns where R's classical model is right. *Distance* is the mean gap between our
[effects](results.md#effects) and its estimates, in its standard errors. *Width* is our interval's over its.

{effects}

## Where we lose

- Where the regression is right, it finds a little more than `select`, in a small part of the time. `select` spends some
  of its level on curves, and can miss a column that the others nearly fix.
- susieR and knockpy are [several times quicker](speed.md#benchmarks).
- On weak lines, knockpy finds more than our `knockoffs`.
- Among near copies nothing valid finds much, column by column. That is what the [sets](results.md#sets) are for.
"""


def page(results: Path, commit: str, versions: str) -> str:
    done = reported_repeats(results / "comparison.jsonl", present_digest())
    done |= reported_repeats(results / "peers.jsonl", peers_digest())
    simulated = _tables(done, "simulated")
    methods = {"select": _VARIABLES, "knockoffs": _VARIABLES, "regression": _VARIABLES, "susieR": _SETS}
    rows = [
        [method, *(_rates(done.get(f"{table}/{method}", []), measures) for table in simulated), _seconds(done, method)]
        for method, measures in (methods | dict.fromkeys(PEERS, _VARIABLES)).items()
    ]
    counts = ["*tables*", *(str(len(done[f"{table}/select"])) for table in simulated), ""]
    outcomes = [[*name.split("/")[1:], str(len(own)), _rates(own)] for name, own in _cells(done, "outcomes").items()]
    effects = [
        [name.split("/")[1], str(len(own)), *(figure(summarise(own)[key], 2) for key in ("distance", "width"))]
        for name, own in _cells(done, "effects").items()
    ]
    return _PAGE.format(
        commit=commit,
        versions=versions,
        ordinary=_beside_the_usual(done, "ordinary"),
        planted=_beside_the_usual(done, "planted"),
        resistance=_rates(done.get("resistance/knockpy", []), level=RESISTANCE_FDR),
        simulated=markdown(["method", *_names(simulated), "seconds"], [counts, *rows]),
        outcomes=markdown(["design", "peer", "tables", "FDR / power"], outcomes),
        effects=markdown(["outcome", "tables", "distance", "width"], effects),
    )


def _cells(done: Repeats, kind: str) -> Repeats:
    return {name: done[name] for name in sorted(done) if name.startswith(f"{kind}/")}


def _tables(done: Repeats, kind: str) -> list[str]:
    return [name.removesuffix("/select") for name in _cells(done, kind) if name.endswith("/select")]


def _names(tables: Iterable[str]) -> list[str]:
    return [f"`{table.split('/')[1]}`" for table in tables]


def _beside_the_usual(done: Repeats, kind: str) -> str:
    columns = ("select", _VARIABLES), ("regression", _VARIABLES), ("select", _SETS), ("susieR", _SETS)
    tables = _tables(done, kind)
    rows = [
        [name, str(len(done[f"{table}/select"])), *(_rates(done.get(f"{table}/{by}", []), of) for by, of in columns)]
        for name, table in zip(_names(tables), tables, strict=True)
    ]
    return markdown(["design", "tables", "our variables", "the regression's", "our sets", "susieR's"], rows)


def _rates(repeats: Sequence[Measures], measures: Sequence[str] = _VARIABLES, level: float = FDR) -> str:
    summary = summarise(repeats)
    error, power = (summary.get(name) for name in measures)
    return " / ".join([*([_marked(error, level)] if error else []), *([figure(power, 2)] if power else [])])


def _marked(rate: Summary, level: float) -> str:
    return f"**{figure(rate, 2)}**" if rate.mean - 2 * rate.error > level else figure(rate, 2)


def _seconds(done: Repeats, method: str) -> str:
    """The time of R's peers is spent in another process."""
    own = [] if method in ("regression", "susieR") else done.get(f"simulated/weak/{method}", [])
    return f"{median(each['seconds'] for each in own):.2f}" if own else ""


if __name__ == "__main__":
    installed = ", ".join(f"{name} {version(name)}" for name in ("hidimstat", "knockpy", "scikit-learn"))
    Path("docs/comparison.md").write_text(page(Path("study-results"), present_commit(), installed), encoding="utf-8")
