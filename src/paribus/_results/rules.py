"""The procedure that holds each error rate, on p-values."""

from typing import NamedTuple

from paribus._inference import multiplicity
from paribus._inference.rule import Rule
from paribus._types import Bools, Floats

_DEPENDENCE = "independent or positively dependent"


class Tests(NamedTuple):
    pvalues: Floats
    inner: Floats
    """As in `multiplicity`."""

    def passing(self, rule: Rule) -> Bools:
        if rule.rate == "fwer":
            mask = multiplicity.family_wise(*self, rule.level)
        elif rule.confidence is not None:
            mask = multiplicity.false_discovery_proportion(*self, rule.level, rule.confidence)
        else:
            mask = multiplicity.false_discovery_rate(*self, rule.level, rule.correction == "by")
        return mask & (self.pvalues < 1)  # a loose bound on the proportion would take these along

    def qvalues(self, rule: Rule) -> Floats:
        if rule.rate == "fwer":
            return multiplicity.family_wise_qvalues(self.pvalues)
        return multiplicity.false_discovery_qvalues(*self, rule.correction == "by")


def needs(rule: Rule) -> str:
    """What the p-values must be. Empty where any will do."""
    return "" if rule.rate == "fwer" or rule.correction == "by" else _DEPENDENCE


def claim(rule: Rule, tests: str) -> str:
    method = "Benjamini–Yekutieli" if rule.correction == "by" else "Benjamini–Hochberg"
    method = {"fwer": "Holm's rule", "fdp": "The Simes post hoc bound"}.get(rule.rate, method)
    taken = needs(rule) and f" whose p-values are taken to be {needs(rule)}"
    return f"{method} holds the {rule.promise}, approximately, over {tests}{taken}."
