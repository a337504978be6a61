"""The error rate that a selection is asked to control."""

from dataclasses import dataclass

from paribus._errors import InputError, check_choice, check_fraction

CORRECTIONS = ("bh", "by")
DEFAULT_FDR = 0.1
DEFAULT_CONFIDENCE = 0.9
DEFAULT_MARGIN = 0.01
"""Of the variation, below which a variable is ruled out: Cohen's small correlation of 0.1, squared."""


@dataclass(frozen=True)
class Rule:
    rate: str
    """"fdr", "fwer" or "fdp"."""
    level: float
    confidence: float | None = None
    correction: str = "bh"

    @classmethod
    def of(
        cls,
        fdr: float | None = None,
        fwer: float | None = None,
        fdp: float | None = None,
        confidence: float | None = None,
        correction: str = "bh",
    ) -> "Rule":
        given = {rate: level for rate, level in (("fdr", fdr), ("fwer", fwer), ("fdp", fdp)) if level is not None}
        if len(given) > 1:
            raise InputError(f"Choose one error rate to control, not {' and '.join(given)} together.")
        rate, level = next(iter(given.items()), ("fdr", DEFAULT_FDR))
        check_fraction(rate, level)
        check_choice("correction", correction, CORRECTIONS)
        if correction != "bh" and rate != "fdr":
            raise InputError("correction goes with fdr only.")
        if rate != "fdp":
            if confidence is not None:
                raise InputError("confidence goes with fdp only.")
            return cls(rate, float(level), None, correction)
        confidence = DEFAULT_CONFIDENCE if confidence is None else confidence
        check_fraction("confidence", confidence)
        return cls(rate, float(level), float(confidence))

    @property
    def promise(self) -> str:
        """What is controlled, to follow "the" in a sentence."""
        if self.rate == "fdr":
            return f"false discovery rate at {self.level:g}"
        if self.rate == "fwer":
            return f"chance of any false discovery at {self.level:g}"
        return f"share of false discoveries at {self.level:g}, with confidence {self.confidence:g}"
