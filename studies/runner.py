"""Running cells in parallel, saving each repeat as it ends so that a stopped study resumes on the same code."""

import json
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from fnmatch import fnmatch
from importlib import import_module
from itertools import accumulate, starmap
from math import inf
from pathlib import Path

import click
import joblib
from tqdm import tqdm

from paribus._parallel import one_thread
from studies.cells import Cell, Measures, Summary, summarise
from studies.digest import present_digest

REPORTED_SEEDS = 10_000
"""The first seed of the published figures. Tune on seeds below it."""
FEWEST_REPEATS, SECOND_LOOK = 2, 5
"""Under a limit on time, a cell that misses a target gets so many times that limit, as few repeats often miss."""
_SECONDS_A_TASK = 20  # all that a stop can lose


def study_command(name: str, cells: Sequence[Cell], code: Callable[[], str] = present_digest) -> click.Command:
    @click.command(name, help=f"Run the {name} study, or the cells that match PATTERNS such as 'select/*'.")
    @click.argument("patterns", nargs=-1)
    @click.option("--repeats", type=int, help="At most this many repeats a cell.")
    @click.option("--seconds", default=inf, help=f"CPU time a cell; {SECOND_LOOK} times that if it then misses.")
    @click.option("--first-seed", default=REPORTED_SEEDS, show_default=True)
    @click.option("--jobs", default=-1, help="Worker processes, each with one thread.")
    @click.option("--out", type=click.Path(path_type=Path), default=f"study-results/{name}.jsonl", show_default=True)
    def command(
        patterns: tuple[str, ...], repeats: int | None, seconds: float, first_seed: int, jobs: int, out: Path
    ) -> None:
        chosen = [cell for cell in cells if any(fnmatch(cell.name, pattern) for pattern in patterns or ["*"])]
        if not chosen:
            raise click.UsageError(f"No cell matches; the cells are {', '.join(cell.name for cell in cells)}.")
        seeds = {
            cell.name: range(first_seed, first_seed + min(cell.repeats, repeats or cell.repeats)) for cell in chosen
        }
        done = _run_missing(chosen, seeds, seconds, jobs, out, code())
        passed = True
        for cell in chosen:
            summary = summarise(own := _in_turn(done[cell.name], seeds[cell.name]))
            click.echo(_describe(cell, summary, len(own)))
            passed &= cell.passes(summary)
        raise SystemExit(not passed)

    return command


def saved_repeats(path: Path, code: str) -> dict[str, dict[int, Measures]]:
    """Those that the code with this digest made, by cell and seed. A last line that a stop cut short is left out."""
    done: dict[str, dict[int, Measures]] = defaultdict(dict)
    for record in map(json.loads, path.read_text().split("\n")[:-1] if path.exists() else []):
        if record.get("code") == code:
            done[record["cell"]][record["seed"]] = record["measures"]
    return done


def _run_missing(
    cells: Sequence[Cell], seeds: Mapping[str, range], seconds: float, jobs: int, out: Path, code: str
) -> dict[str, dict[int, Measures]]:
    out.parent.mkdir(parents=True, exist_ok=True)
    done = saved_repeats(out, code)

    def tasks() -> Iterator[tuple[Cell, list[int], float]]:
        for cell in cells:
            left = _time_left(cell, _in_turn(done[cell.name], seeds[cell.name]), seconds)
            if left > 0 and (missing := [seed for seed in seeds[cell.name] if seed not in done[cell.name]]):
                yield cell, missing, min(left, _SECONDS_A_TASK)

    with out.open("a") as file:
        file.truncate(out.read_bytes().rfind(b"\n") + 1)
        while todo := list(tasks()):
            results = joblib.Parallel(jobs, return_as="generator_unordered")(starmap(joblib.delayed(_repeat), todo))
            for name, found in tqdm(results, total=len(todo), disable=None):
                done[name] |= found
                for seed, measures in found.items():
                    record = {"cell": name, "seed": seed, "code": code, "measures": measures}
                    print(json.dumps(record), file=file, flush=True)
    return done


def _in_turn(done: Mapping[int, Measures], seeds: range) -> list[Measures]:
    return [done[seed] for seed in seeds if seed in done]


def _time_left(cell: Cell, repeats: Sequence[Measures], seconds: float) -> float:
    """The second look is decided once, and goes on whether or not the cell passes meanwhile."""
    spent = list(accumulate((each.get("seconds", 0) for each in repeats), initial=0.0))
    first = next((k for k, each in enumerate(spent) if k >= FEWEST_REPEATS and each >= seconds), None)
    if first is None:
        return max(seconds - spent[-1], 1e-9)
    return 0 if cell.passes(summarise(repeats[:first])) else SECOND_LOOK * seconds - spent[-1]


def _repeat(cell: Cell, seeds: Sequence[int], seconds: float) -> tuple[str, dict[int, Measures]]:
    found = {}
    for seed in seeds:
        found[seed] = _timed(cell, seed)
        if (seconds := seconds - found[seed]["seconds"]) <= 0:
            break
    return cell.name, found


def _timed(cell: Cell, seed: int) -> Measures:
    # Thousands of small jobs would each decide that the compiled kernel is not worth loading.
    import_module("paribus._nuisance.models.prediction.trees.kernel")
    with one_thread():
        start = time.process_time()
        measures = cell.run(seed)
        return {name: float(value) for name, value in measures.items()} | {"seconds": time.process_time() - start}


def _describe(cell: Cell, summary: Mapping[str, Summary], repeats: int) -> str:
    figures = "; ".join(
        f"{name} {each.mean:.3g} ± {each.error:.2g}" + (f" (spread {each.spread:.2g})" if "error" in name else "")
        for name, each in summary.items()
    )
    return f"{cell.name} [{repeats} repeats] {cell.verdict(summary)}\n    {figures}"
