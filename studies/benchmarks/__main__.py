"""The benchmark command."""

from collections.abc import Callable
from fnmatch import fnmatch
from typing import Any

import click

from studies.benchmarks import knockoffs, largest, prefit, sage, selection, workloads, yardsticks
from studies.benchmarks.measure import in_new_process

BENCHMARKS: dict[str, tuple[Callable[..., str], tuple[Any, ...]]] = {
    **{
        f"prefit/{model}/{p}": (prefit.against_peers, (model, 1000, p))
        for p in (500, 5000)
        for model in ("lasso", "LightGBM", "forest")
    },
    "prefit/tall": (prefit.against_peers, ("LightGBM", 100_000, 50)),
    "prefit/fast-paths": (prefit.fast_paths, ()),
    "prefit/MLP": (prefit.without_fast_path, ()),
    **{f"sage/{model}": (sage.against_hidimstat, (model,)) for model in ("LightGBM", "forest")},
    "cores/forest": (prefit.two_cores, ("forest", 1000, 5000)),
    "cores/tall": (prefit.two_cores, ("LightGBM", 100_000, 50)),
    "cores/sampler": (selection.sampler, ()),
    "select/small": (selection.small, ()),
    "select/models": (selection.time_in_models, ()),
    "select/sets": (selection.time_in_sets, ()),
    "select/dependence": (selection.time_in_dependence, ()),
    "select/outcomes": (selection.other_outcomes, ()),
    "select/effects": (selection.time_in_effects, ()),
    "workloads/genotypes": (workloads.against_gaussian, (workloads.genotypes, 1000, 5000)),
    **{
        f"workloads/{each.__name__}": (workloads.against_gaussian, (each,))
        for each in (workloads.labels, workloads.gaps)
    },
    **{f"workloads/{name}": (workloads.against_a_number, (name,)) for name in ("classes", "digits")},
    "workloads/registry": (workloads.against_lightgbm, (200_000,)),
    **{f"workloads/{table}": (yardsticks.against_susie, (table,)) for table in ("proteins", "spectra", "snps")},
    "workloads/wide": (yardsticks.wide_against_susie, (4000,)),
    "workloads/outcomes": (yardsticks.many_outcomes, (100,)),
    "workloads/demo": (yardsticks.demo, ()),
    "largest/tall": (largest.tall, (2_000_000,)),
    "largest/tallest": (largest.tall_alone, (10_000_000,)),
    "largest/cores": (largest.tall_on_two_cores, (1_000_000,)),
    "largest/wide": (largest.wide, (20_000, 20_000)),
    "knockoffs/weak": (knockoffs.compare, (500, 200, 200)),
    "knockoffs/wide": (knockoffs.compare, (1000, 2000, 3)),
    **{f"knockoffs/{sampler}": (knockoffs.memory, (sampler, 5000)) for sampler in ("gaussian", "sequential")},
}


@click.command(help="Run the benchmarks, or those that match PATTERNS such as 'prefit/*'. Use an idle machine.")
@click.argument("patterns", nargs=-1)
def main(patterns: tuple[str, ...]) -> None:
    for name, (benchmark, arguments) in BENCHMARKS.items():
        if any(fnmatch(name, pattern) for pattern in patterns or ["*"]):
            click.echo(f"[{name}] {in_new_process(benchmark, *arguments)}")


if __name__ == "__main__":
    main()
