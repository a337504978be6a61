"""From the blocks' summaries to one result."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from itertools import compress, groupby
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from paribus._blocks.groupings import GROUPS, Groupings
from paribus._blocks.summary import Summary
from paribus._errors import listing
from paribus._inference.accounts import Account, Effects, Slope
from paribus._inference.combination import combine
from paribus._inference.pooling import Pooled, Profile, Totals, joint_pvalues, pool, pooled_sizes, within_cells
from paribus._inference.sandwich import tail
from paribus._methods.estimates.tabulated import Contrast
from paribus._nuisance.samplers.grids import SLIGHT_BIAS
from paribus._results.effects import is_clear
from paribus._results.importance import ImportanceData
from paribus._types import Bools, Floats, Setting

_ALIKE, _FELT = 3.0, 2.0  # z-scores across the blocks: of the outcome's residuals, and then of a slope's own scores
_WEIGHTS = {"line": 4, "blocks": 1}  # about the share that a line has within a block
_COUNTS = "rows", "rows_left_out", "missing_cells", "incomplete_rows", "events"

_NOTE = (
    "The {rows:,} rows were dealt at random into {count} blocks, and each was analysed in the same way. The p-values, "
    "slopes and importances pool them all{left_out}. Sets, pairs, shapes and bounds come from the first, of {first:,} "
    "rows, and so do the counts in the other notes."
)
_FOLLOWERS = (
    "These rest on the first block alone, as they and the outcome seem to share a function of other columns that "
    "further rows would not average out: {}."
)


class _Line(NamedTuple):
    """A variable's pooled slopes."""

    slopes: list[Slope]
    pvalue: float
    inflation: float
    """The largest that likeness across the blocks gives."""


class Pool:
    """The first block's summary must be added first. `followers` keep the figures that it gave them."""

    def __init__(self, groupings: Groupings, followers: Collection[int]) -> None:
        self._groupings, self._followers = groupings, list(followers)
        self._summaries: list[Summary] = []
        self._counted: list[Bools] = []
        self._residuals = Totals()
        self._totals: dict[tuple[int, Contrast], Totals] = defaultdict(Totals)
        self._by_cell: dict[tuple[int, Contrast], Floats] = {}
        self._profiles: dict[int, dict[Contrast, list[tuple[Profile, bool]]]] = defaultdict(lambda: defaultdict(list))
        self._correlations: dict[tuple[int, Contrast, Contrast], list[float]] = defaultdict(list)

    def add(self, summary: Summary) -> None:
        """A variable counts only in the blocks that take it as the same columns as the first does."""
        run, first = summary.result._run, (self._summaries or [summary])[0].result._run
        taken = {name for own, members in zip(first.names, first.members, strict=True) for name in {*members} - {own}}
        counted = run.tested & [
            a == b and taken.isdisjoint(a[:1]) for a, b in zip(run.members, first.members, strict=True)
        ]
        counted[self._followers] &= not self._summaries
        self._residuals.add(summary.residual_totals.reshape(-1, GROUPS))
        for k, (profiles, totals, by_cell, correlations) in summary.slopes.items():
            if counted[k] and k not in self._followers:
                for key, profile in profiles.items():
                    self._profiles[k][key].append((profile, k in summary.bent))
                    self._totals[k, key].add(totals[key].reshape(-1, GROUPS))
                    self._by_cell[k, key] = self._by_cell.get((k, key), 0) + by_cell[key]
                for pair, value in correlations.items():
                    self._correlations[k, *pair].append(value)
        self._counted.append(counted)
        self._summaries.append(summary._replace(slopes={}))

    def result(self) -> ImportanceData:
        results, counted = [each.result for each in self._summaries], np.array(self._counted)
        first, count = results[0], len(results)
        is_given = np.arange(len(self._groupings.names)) < self._groupings.has_clusters
        is_alike = is_given | (self._residuals.likeness > _ALIKE)
        lines = {k: self._line(k, is_alike, is_given) for k in self._profiles}
        inflation = np.array(
            [lines[k].inflation if k in lines else count ** is_alike.any() for k in range(len(first.names))]
        )
        by_block = np.where(counted, [each.pvalue for each in results], np.nan)
        by_line = np.array([lines[k].pvalue if k in lines else np.nan for k in range(len(first.names))])
        is_bent = [any(k in each.bent for each in self._summaries) for k in range(len(first.names))]
        # Curves leave each block's tests a slight bias, and only the first block is checked for followers.
        by_blocks = np.where(is_bent, first.pvalue, joint_pvalues(by_block, not is_alike.any()))
        pvalue = combine({"line": by_line, "blocks": by_blocks}, _WEIGHTS)
        fields = [[each.estimate, each.std_error, each._root_error, each._root_offset] for each in results]
        sizes = pooled_sizes(np.array(fields), counted, inflation)

        alike = list(dict.fromkeys(compress(self._groupings.names, is_alike & ~is_given)))
        settings = self._settings(alike)
        assert first._run.effects is not None
        run = replace(
            first._run,
            tested=np.asarray(counted.any(0)),
            notes=self._notes(settings, alike),
            settings=settings,
            score=float(np.mean([each.score or 0 for each in results])),
            doubts=tuple(dict.fromkeys(doubt for each in results for doubt in each._run.doubts)),
            effects=self._effects(first._run.effects, lines, counted, bool(is_alike.any())),
        )
        return replace(
            first,
            _run=run,
            estimate=sizes.estimate,
            std_error=sizes.std_error,
            pvalue=pvalue,
            _outcome_loss=float(np.mean([each._outcome_loss for each in results])),
            _root_error=sizes.root_error,
            _root_offset=sizes.offset,
            _noise=first._noise / count,
            _candidates=first._candidates and first._candidates.of_several(),
        )

    def _line(self, k: int, is_alike: Bools, is_given: Bools) -> _Line:
        """Each subject's contrasts are tested together, and the subjects by Bonferroni's rule."""
        step = next(each.steps[k] for each in self._summaries if k in each.steps)
        found = {key: self._contrast(k, key, is_alike, is_given) for key in self._profiles[k]}
        slopes, pvalues = [], []
        for subject in dict.fromkeys(key[0] for key in found):
            own = {key: each for key, each in found.items() if key[0] == subject}
            slopes += [Slope(k, *key, step, *each[:4]) for key, (each, _, _) in own.items() if each.has_a_limit]
            sizes, axes = np.linalg.eigh([[np.mean(self._correlations.get((k, a, b), 0)) for b in own] for a in own])
            # Contrasts that blocks lack in turn can leave the mean of their correlations indefinite.
            statistic = ([each.z for each, _, _ in own.values()] @ axes) ** 2 @ (1 / sizes.clip(1 / (4 * len(own))))
            pvalues.append(float(tail(statistic, len(own), min(freedom for _, freedom, _ in own.values()))))
        return _Line(slopes, min(min(pvalues) * len(pvalues), 1), max(factor for _, _, factor in found.values()))

    def _contrast(self, k: int, key: Contrast, is_alike: Bools, is_given: Bools) -> tuple[Pooled, float, float]:
        """With its degrees of freedom, and the factor that likeness across the blocks puts on its variance."""
        profiles, totals = [each for each, _ in self._profiles[k][key]], self._totals[k, key]
        variance, freedoms = sum(each.variance for each in profiles), [each.freedom for each in profiles]
        factors = totals.inflation(variance) * (is_given | (is_alike & (totals.likeness > _FELT)))
        inflation, freedom = float(factors.max(initial=1)), sum(freedoms)
        if factors.any():
            freedom = min(totals.groups[factors.argmax()] - 1, max(freedoms))
        # What the cells cannot take out of a curve's error is the same in every block, and does not average out.
        bias = SLIGHT_BIAS * sum(np.sqrt(each.variance) for each, is_bent in self._profiles[k][key] if is_bent)
        profiles, loss = within_cells(profiles, self._by_cell[k, key])
        return pool(profiles, inflation * loss + bias**2 / variance, freedom), freedom, inflation

    def _effects(self, effects: Effects, lines: dict[int, _Line], counted: Bools, is_alike: bool) -> Effects:
        any_shape, line, z = np.where(counted, np.stack([each.alone for each in self._summaries], 1), np.nan)
        count = (~np.isnan(z)).sum(0)
        # Nothing is held equal here, so what rows share is not taken out, and the blocks may be as good as one.
        z = np.nansum(z, 0) / (count.clip(1) if is_alike else np.sqrt(count.clip(1)))
        any_shape, line = (joint_pvalues(each, not is_alike) for each in (any_shape, line))
        line = np.where(count, 2 * ndtr(-np.abs(z)), line)
        before = {k: list(own) for k, own in groupby(effects.slopes, lambda each: each.variable)}
        accounts = {each.variable: each for each in effects.accounts}
        for k, (slopes, *_) in lines.items():
            account = accounts.get(k) or Account(k, "", (), False, 1, "", 0, (), (), False)
            way = "curved" if account.alone_direction == "curved" and any_shape[k] < line[k] else ""
            way = way or ("up" if z[k] > 0 else "down") * bool(count[k] and account.alone_direction)
            accounts[k] = account._replace(
                direction=_direction(account, before.get(k, []), slopes),
                blank="" if slopes else account.blank,
                alone_pvalue=float(min(2 * any_shape[k], 2 * line[k], 1)),
                alone_direction=way,
                marginal_pvalue=float(line[k]),
            )
        every = before | {k: each.slopes for k, each in lines.items()}
        return effects._replace(
            slopes=tuple(slope for k in sorted(every) for slope in every[k]),
            accounts=tuple(accounts[k] for k in sorted(accounts)),
        )

    def _settings(self, alike: list[str]) -> dict[str, Setting]:
        each = [summary.result._run.settings for summary in self._summaries]
        settings = dict(each[0]) | {"blocks": len(each), "first_block_rows": each[0]["rows"]}
        settings |= {key: sum(int(own[key] or 0) for own in each) for key in _COUNTS if settings.get(key) is not None}
        if self._groupings.has_clusters:
            settings["clusters"] = len(np.unique(np.concatenate([summary.clusters for summary in self._summaries])))
        found = [*filter(None, str(settings["dependence"] or "").split("; ")), *alike]
        return settings | {"dependence": "; ".join(dict.fromkeys(found)) or None}

    def _notes(self, settings: dict[str, Setting], alike: list[str]) -> tuple[str, ...]:
        """Of other blocks' notes, those whose opening words are new."""
        left_out = f", less {settings['rows_left_out']:,} that were left out" * bool(settings["rows_left_out"])
        rows = int(settings["rows"] or 0) + int(settings["rows_left_out"] or 0)
        own = [_NOTE.format(rows=rows, count=settings["blocks"], left_out=left_out, first=settings["first_block_rows"])]
        if followers := [self._summaries[0].result.names[k] for k in self._followers]:
            own.append(_FOLLOWERS.format(listing(followers, 8)))
        own += [f"Rows are alike {name}, so intervals were widened where that matters." for name in alike]
        first, *others = (each.result._run.notes for each in self._summaries)
        known, later = set(map(_gist, first)), []
        for number, notes in enumerate(others, 2):
            later += [f"In block {number}: {note}" for note in notes if _gist(note) not in known]
            known.update(map(_gist, notes))
        return (*first, *own, *later)


def _gist(note: str) -> str:
    return " ".join(re.findall(r"[A-Za-z]+", note)[:4])


def _direction(account: Account, before: list[Slope], slopes: list[Slope]) -> str:
    """A blank stays if the first block's slope was clear, as its shape or a partner then withheld the direction."""
    if account.direction in ("curved", "differs") or (not account.direction and any(map(is_clear, before))):
        return account.direction
    if len(slopes) != 1:
        return "differs" * (len(slopes) > 1)
    return "up" * (slopes[0].low > 0) + "down" * (slopes[0].high < 0)
