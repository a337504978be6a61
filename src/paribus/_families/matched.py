"""Cases and controls that were sampled in matched sets, and so can be compared only within those."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np
from scipy.special import gammaln

from paribus._data.outcome import Response
from paribus._data.sampling import Sampling, numbered
from paribus._errors import InputError
from paribus._families.classes import Classes
from paribus._families.expansion import Expansion
from paribus._families.losses import Loss, LossChoice, summed_squares
from paribus._families.scored import ScoredFamily, Scores
from paribus._regression.conditional import MatchedSets
from paribus._regression.dictionary import Dictionary, Term
from paribus._regression.search import Search
from paribus._regression.separation import sorts_within
from paribus._types import Bools, Floats, Ints, Setting

_ROUNDS = 3  # as for the other scored families


@dataclass(frozen=True, eq=False, kw_only=True)
class Matched(ScoredFamily):
    """`values` are 1 for a case. Predictions are log odds, of which only the differences within a set mean anything."""

    sampling: Sampling
    """Holds only the sets."""
    labels: tuple[object, object]
    """Of a control and of a case."""
    log_odds: Floats | None = None
    """Each row's own estimate of them, against the mean of its set."""

    task = "matched"
    noun = "cases and controls in matched sets"
    score_name = "R² of the log odds within sets"
    null = "A variable is null when it does not change the odds of being a case, given the set and all other columns."
    effect_scale = "odds ratio"
    is_independence = False

    @classmethod
    def claims(cls, response: Response) -> bool:
        return response.matched is not None

    @classmethod
    def read(cls, response: Response, is_guess: bool) -> Self:
        if response.matched is None:
            raise InputError("Matched cases and controls need matched (--matched), which names each row's set.")
        classes = Classes.read(response, is_guess)
        (case,) = classes.measures().values()
        control, label = classes.labels[np.argsort(case)].tolist()
        sampling = Sampling(np.ones(len(response.values)), sets=numbered(response.matched.values))
        return cls(classes.matrix @ case, sampling=sampling, labels=(control, label))

    @property
    def settings(self) -> dict[str, Setting]:
        sets = int(self._sets.max()) + 1
        return {"events": int(self.values.sum()), "event_code": str(self.labels[1]), "matched_sets": sets}

    @property
    def matrix(self) -> Floats:
        assert self.log_odds is not None
        return self.log_odds[:, None]

    def given(self, dictionary: Dictionary, fixed: Floats) -> Self:
        target = self.linearised(self.chosen_design(dictionary, fixed), dictionary.sampling.weights)[0]
        return replace(self, log_odds=self.sampling.within(target[0]))

    def fit(self, design: Floats, weights: Floats) -> tuple[Floats, Floats]:
        return self._likelihood(weights).slopes(self.sampling.within(design))[None], np.zeros(1)

    def inverse_link(self, index: Floats) -> Floats:
        return index

    def variance(self, mean: Floats) -> Floats:
        return np.ones_like(mean)

    def scores(self, design: Floats, weights: Floats) -> Scores:
        index = self.index(design, weights).T
        residuals, information = self._likelihood(weights).residuals(index[0])
        return Scores(index, residuals[None], information, index[:0])

    def linearised(self, design: Floats, weights: Floats) -> tuple[Floats, Floats, float]:
        """Each set's intercept takes one row's worth of the noise."""
        scores = self._bounded_scores(design, weights)
        target = self.sampling.within(scores.fitted + scores.shift / scores.information, scores.information)
        return target, weights * scores.information, 1 - (self._sets.max() + 1) / len(weights)

    def null_deviance(self, design: Floats, weights: Floats) -> float:
        """Any choice of a set's cases is as likely as any other."""
        sizes, cases = np.bincount(self._sets), np.bincount(self._sets, self.values)
        choices = gammaln(sizes + 1) - gammaln(cases + 1) - gammaln(sizes - cases + 1)
        return float(2 * (choices / sizes.clip(1))[self._sets] @ weights)

    def expansions(self, design: Floats, weights: Floats) -> list[Expansion]:
        (plain,), (control, case) = super().expansions(design, weights), self.labels
        exact = partial(self._likelihood(weights).along, plain.fitted)
        return [plain._replace(subject=f"{case!r} against {control!r}", exact=exact)]

    def separations(self, terms: Floats) -> Bools:
        return sorts_within(terms, self.values == 1, self._sets)[None]

    def choose_terms(
        self,
        dictionary: Dictionary,
        weights: Floats,
        start: Sequence[Term] | None = None,
        without: Sequence[int] | Ints = (),
        base: Floats | None = None,
    ) -> list[Term]:
        """Lines are screened by what differs within the sets, and then products by the columns themselves."""
        base = dictionary.evaluate([]) if base is None else base
        terms = [term for term in start or () if set(dictionary.columns_of([term])).isdisjoint(without)]
        for number in range(int(start is not None), _ROUNDS):
            previous, scores = terms, self._bounded_scores(np.vstack([base, dictionary.evaluate(terms)]), weights)
            within = partial(self.sampling.within, weights=(information := scores.information))
            target, lines = within(scores.fitted + scores.shift / information), within(dictionary.coarse)
            lines /= lines.std(1, keepdims=True) + 1e-9
            inflation = max(1 / np.average(scores.shift[0] ** 2 / information + 1e-300, weights=weights), 1)
            relative = weights * information / np.average(information, weights=weights)
            for screened, all_pairs in (lines, False), (dictionary.coarse, number == 0):
                terms = Search(_Within(dictionary, within, screened), relative).run(
                    target, start=terms, without=without, base=within(base), all_pairs=all_pairs, inflation=inflation
                )
            if terms == previous:
                break
        return terms

    def loss(self, choice: LossChoice = "auto", has_probabilities: bool = True) -> Loss:
        if callable(choice) or choice not in ("auto", "squared"):
            raise InputError(
                "Matched sets are scored by the squared error of the log odds within each; leave out loss."
            )
        return _WithinSets("squared", summed_squares, True, sampling=self.sampling)

    @property
    def _sets(self) -> Ints:
        assert self.sampling.sets is not None
        return self.sampling.sets

    def _likelihood(self, weights: Floats) -> MatchedSets:
        return MatchedSets(self.values == 1, self._sets, weights)


class _Within(Dictionary):
    """For a search: the terms of a dictionary less their sets' means, with the lines `screened` to propose them."""

    def __init__(self, plain: Dictionary, within: Callable[[Floats], Floats], screened: Floats) -> None:
        vars(self).update(vars(plain), coarse=screened, shapes=plain.shapes)
        self._plain, self._within = plain, within

    @property
    def pilot(self) -> Dictionary:
        """Its rows hold few whole sets."""
        return self._plain.pilot

    def evaluate(
        self, terms: Sequence[Term], column: Callable[[int], Floats] | None = None, rows: slice | Ints = slice(None)
    ) -> Floats:
        return self._within(self._plain.evaluate(terms, column))[..., rows]


@dataclass(frozen=True)
class _WithinSets(Loss):
    sampling: Sampling = field(kw_only=True)

    def on(self, target: Floats, rows: Ints) -> Callable[[Floats], Floats]:
        within = self.sampling.take(rows).within
        return lambda predicted: within(predicted[..., 0] - target[rows, 0]) ** 2
