"""An outcome that is a time to an event, which may be censored."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import kl_div

from paribus._data.levels import is_yes_or_no
from paribus._data.outcome import Response
from paribus._errors import InputError
from paribus._families.expansion import Expansion
from paribus._families.family import FEWEST_EVENTS, LEAST_OBSERVED
from paribus._families.losses import Loss, LossChoice
from paribus._families.scored import ScoredFamily, Scores
from paribus._families.survival_models import RiskModel, check_survival_model, survival_target
from paribus._regression.dictionary import Dictionary
from paribus._regression.hazards import PERIODS, FollowUp, Hazards
from paribus._regression.least_squares import LeastSquares
from paribus._regression.penalty import penalty
from paribus._regression.separation import leads_risk_sets
from paribus._types import Bools, Floats, Ints, Setting

_STEPS = 4 * PERIODS  # of the sums that stand for integrals over time; each holds a twentieth of the events
_HIGHEST_HAZARD = 30.0  # cumulative; survival is 0 by then
_CENSORING_NAME = re.compile(r"(?i)cens|cnsr")
_MANY_TIES = 0.2  # of the censored rows; fewer at the times of events cannot move a test


@dataclass(frozen=True, eq=False, kw_only=True)
class Survival(ScoredFamily):
    """`values` are the times. Predictions are the risks of the event by each of `horizons`."""

    follow_up: FollowUp
    unit: str = "time"
    event_name: Setting = None
    event_code: Setting = None
    entry_name: Setting = None
    uncensored: Floats | None = None
    """Each row's chance to be still followed in the middle of each step of time, given its entry: (rows, steps)."""
    pseudo_risks: Floats | None = None
    """Whether the event came by each horizon, with what censoring hides made up for."""

    task = "survival"
    noun = "a right-censored time"
    quantity = "the hazard ({})"
    score_name = "integrated Brier skill score"
    null = (
        "A variable is null when it does not change the hazard, given all other columns. Censoring may depend on the "
        "columns, but given them not on the outcome."
    )
    effect_scale = "hazard ratio"
    is_independence = False

    @classmethod
    def claims(cls, response: Response) -> bool:
        return response.event is not None

    @classmethod
    def read(cls, response: Response, is_guess: bool) -> Self:
        if (event := response.event) is None:
            raise InputError("A survival outcome needs event (--event), which says whether each time ended in one.")
        assert event.levels is not None
        if (count := int((event.values == 0).sum())) < FEWEST_EVENTS:
            raise InputError(f"There are too few events: {count}, and at least {FEWEST_EVENTS} are needed.")
        note = (
            f"The rows in which {event.name!r} is {event.levels[0]!r} were taken as the events. If they are the "
            "censored ones, name the other value as event_code (--event-code)."
        )
        entry = response.entry
        return cls(
            response.values,
            (note,) * (bool(_CENSORING_NAME.search(str(event.name)) and is_yes_or_no(event.levels[0]))),
            follow_up=FollowUp(response.values, event.values == 0, entries=None if entry is None else entry.values),
            unit="day" if response.is_span else "time",
            event_name=event.name,
            event_code=str(event.levels[0]),
            entry_name=None if entry is None else entry.name or "given",
        )

    @property
    def settings(self) -> dict[str, Setting]:
        return {
            "events": int(self.follow_up.events.sum()),
            "event": self.event_name,
            "event_code": self.event_code,
            "horizons": ", ".join(f"{time:.4g}" for time in self.horizons),
        } | ({} if self.entry_name is None else {"entry": self.entry_name})

    @cached_property
    def horizons(self) -> Floats:
        """The ends of all periods but the last, by whose end too few rows are left to score a prediction on."""
        return self.follow_up.ends[: max(len(self.follow_up.ends) - 1, 1)]

    @property
    def matrix(self) -> Floats:
        assert self.pseudo_risks is not None
        return self.pseudo_risks

    @property
    def strata(self) -> Floats:
        return np.eye(2)[:, self.follow_up.events.astype(int)]

    @property
    def output_weight(self) -> float:
        return 1 / len(self.horizons)

    @property
    def ordering(self) -> tuple[Floats, Bools]:
        """A row that is censored at the time of an event outlived it."""
        self._refuse_entry("The concordance compares rows that were never at risk together", "leave out loss")
        return self.follow_up.events - 2.0 * np.unique(self.values, return_inverse=True)[1], self.follow_up.events

    def measures(self) -> dict[str, Floats]:
        return {f"risk of the event by {self.unit} {self.horizons[-1]:.4g}": np.eye(len(self.horizons))[-1]}

    def summarised(self, outputs: Floats) -> Floats:
        return np.asarray(outputs.mean(-1, keepdims=True))

    def given(self, dictionary: Dictionary, fixed: Floats) -> Self:
        """Fit the censoring, which says how much each row can tell, and then make up for it."""
        weights, events, outcome = dictionary.sampling.weights, self.follow_up.events, self
        drivers = fixed[:0]
        if (~events & (self.values < self._steps[-1])).sum() >= FEWEST_EVENTS:
            censoring = Survival(self.values, follow_up=replace(self.follow_up, events=~events, leave_early=True))
            censoring = censoring._censored_by(Hazards(self.follow_up, fixed[:0], weights))
            design = censoring.chosen_design(dictionary, fixed)
            outcome, drivers = self._censored_by(Hazards(censoring.follow_up, design, weights)), design[len(fixed) :]
        design = outcome.chosen_design(dictionary, fixed)
        if len(drivers) and outcome._were_rounded(design, drivers, weights):
            outcome = replace(outcome, follow_up=replace(self.follow_up, leave_early=True))
            design = outcome.chosen_design(dictionary, fixed)
        return replace(outcome, pseudo_risks=outcome._made_up(Hazards(outcome.follow_up, design, weights)))

    def fit(self, design: Floats, weights: Floats) -> tuple[Floats, Floats]:
        return Hazards(self.follow_up, design, weights).coefficients(self.horizons)

    def inverse_link(self, index: Floats) -> Floats:
        return np.asarray(-np.expm1(-np.exp(np.minimum(index, np.log(_HIGHEST_HAZARD)))))

    def variance(self, mean: Floats) -> Floats:
        """The slope of the risk on the index."""
        surviving = (1 - mean).clip(1e-12, 1)
        return np.asarray(-surviving * np.log(surviving))

    def corrected(self, mean: Floats, correction: Floats) -> Floats:
        return self._corrected_chances(mean, correction)

    def scores(self, design: Floats, weights: Floats) -> Scores:
        """The baseline hazard makes the residuals sum to 0 among those at risk at each time. So their product with a
        column is already that with the column centred there, however censoring makes its mean drift."""
        hazards = Hazards(self.follow_up, design, weights)
        risks = np.diff(-np.expm1(-hazards.since_entry(self._steps)), prepend=0)
        seen = (risks if self.uncensored is None else risks * self.uncensored).sum(1)
        seen *= (weights @ self.follow_up.events) / (weights @ seen + 1e-300)
        return Scores(
            hazards.index[None], hazards.martingale[None], seen, hazards.drift[None][: len(self.follow_up.ends) - 1]
        )

    def null_deviance(self, design: Floats, weights: Floats) -> float:
        """Poisson's, of each row's events against those that its time at risk would bring."""
        (null,) = self.expansions(design[:0], weights)
        expected = null.information.sum(0).clip(1e-300)
        return float(2 * kl_div((expected + null.residuals.sum(0)).clip(0), expected) @ weights)

    def expansions(self, design: Floats, weights: Floats) -> list[Expansion]:
        """With a baseline for each step of time."""
        hazards, events = Hazards(self.follow_up, design, weights), self.follow_up.events
        expected = np.diff(hazards.observed(self._steps), prepend=0)
        seen = np.diff(events[:, None] & (self.values[:, None] <= self._steps), prepend=False)
        return [Expansion.of("", hazards.index, (seen - expected).T, expected.T, weights, chance=0.0)]

    def shape_expansions(self, design: Floats, weights: Floats) -> list[Expansion]:
        """The fit lets some slopes drift already, so those drifts are put back."""
        drifts = Hazards(self.follow_up, design, weights).drift_index
        return [each._replace(fitted=drifts) for each in super().shape_expansions(design, weights)]

    def separations(self, terms: Floats) -> Bools:
        return leads_risk_sets(terms, *self.follow_up.events_at_risk)[None]

    def loss(self, choice: LossChoice = "auto", has_probabilities: bool = True) -> Loss:
        if callable(choice) or choice not in ("auto", "brier"):
            raise InputError("A censored time is scored by the integrated Brier score, or with loss='concordance'.")
        return Loss("integrated Brier", _brier, True)

    def target_for(self, model: Any, train: Ints) -> np.ndarray:
        self._check_model(model)
        return survival_target(model, FollowUp(self.values[train], self.follow_up.events[train]))

    def adapted(self, model: Any, native: Any, rows: Ints) -> Any:
        self._check_model(model)
        return RiskModel(model, native(), FollowUp(self.values[rows], self.follow_up.events[rows]), self.horizons)

    def _check_model(self, model: Any) -> None:
        self._refuse_entry("Your model would take every row to be at risk from time 0", "leave out model")
        check_survival_model(model)

    def _refuse_entry(self, cause: str, advice: str) -> None:
        if self.follow_up.entries is not None:
            raise InputError(f"{cause}, so it does not go with entry; {advice}.")

    @cached_property
    def _steps(self) -> Floats:
        """Their ends, among which are the horizons."""
        return self.follow_up.quantiles(_STEPS)

    def _censored_by(self, censoring: Hazards) -> Self:
        times = np.sort(self.values[self.follow_up.events])
        middles = times[
            (
                np.searchsorted(times, self._steps, "right")
                + np.searchsorted(times, np.append(-1, self._steps[:-1]), "right")
            )
            // 2
        ]
        return replace(self, uncensored=np.exp(-censoring.since_entry(np.nextafter(middles, -1))))

    def _were_rounded(self, design: Floats, drivers: Floats, weights: Floats) -> bool:
        """Whether a row censored at the time of an event had left before that time was out.

        Under the wrong answer, whatever drives the censoring seems to move the hazard too. So the right one is that
        under which fewer of those `drivers` are needed.
        """
        events = self.follow_up.events
        if np.isin(self.values[~events], self.values[events]).mean() < _MANY_TIES:
            return False
        # Without the hazard's copies of them, each driver's slope is its own.
        is_copy = (design[:, None, :8] == drivers[:, :8]).all(2).any(1)
        terms, costs = np.vstack([drivers, design[~is_copy]]), []
        fit = LeastSquares(terms, weights * self._bounded_scores(terms, weights).information)
        variances = (fit.coefficients(fit.basis)[0] ** 2).sum(0) + 1e-300
        for leave_early in False, True:
            slopes = Hazards(replace(self.follow_up, leave_early=leave_early), terms, weights).slopes
            costs.append((slopes**2 / variances)[: len(drivers)].clip(max=penalty(len(drivers)) + penalty()).sum())
        return bool(costs[1] < costs[0])

    def _made_up(self, hazards: Hazards) -> Floats:
        """The doubly robust indicators of Rubin and van der Laan: right on average if either fit is.

        A row's survival over its chance of surviving is a martingale. Its steps are weighted by the inverse chance of
        being followed, and with no censoring they add up to the plain indicator.
        """
        steps, events = self._steps[self._steps <= self.horizons[-1]], self.follow_up.events
        cumulative = hazards.cumulative(steps).clip(max=_HIGHEST_HAZARD)
        observed = hazards.observed(steps).clip(max=_HIGHEST_HAZARD)
        surviving = ~(events[:, None] & (self.values[:, None] <= steps))
        changes = np.diff(surviving * np.exp(observed), prepend=1)
        followed = np.ones_like(changes) if self.uncensored is None else self.uncensored[:, : len(steps)]
        followed = np.maximum(followed, LEAST_OBSERVED * followed.mean(0) + 1e-9)
        if self.follow_up.entries is not None:  # the rows that had entered by each step stand in for all
            seen, whole = np.diff(np.exp(observed), prepend=1), np.diff(hazards.cumulative(steps), prepend=0)
            followed *= (seen / (whole + 1e-300) / followed).mean(0) + 1e-9
        changes /= followed
        return np.asarray(1 - np.exp(-cumulative) * (1 + changes.cumsum(1)))[:, np.isin(steps, self.horizons)]


def _brier(target: Floats, predicted: Floats) -> Floats:
    """Linear in the indicator, so that one made up for censoring can stand in for it."""
    return np.asarray(
        np.einsum("...k,...k->...", predicted, predicted - 2 * target) / target.shape[-1] + target.mean(-1)
    )
