"""Rows on which a feature cannot be tested, because a neighbour is missing there and the feature stands in for it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from paribus._basis.dictionary import Dictionary, Kind
from paribus._samplers.donors import DonorLaw
from paribus._samplers.neighbours import SlotFit
from paribus._types import Ints

PROXY_CORRELATION = 0.3


def held_at_gaps(dictionary: Dictionary, columns: Ints, fits: Sequence[SlotFit], law: DonorLaw) -> DonorLaw:
    """The law, with the feature held at its own value on those rows.

    A number's gap is filled with its conditional mean, which serves where it acts along a line. Labels, and numbers
    that act along a curve, have no such filling.
    """
    if not dictionary.missing.any():
        return law
    terms = [term for fit in fits for term in fit.terms]
    labels = np.setdiff1d(np.flatnonzero(dictionary.categorical & (dictionary.missing > 0)), columns)
    slots, read = np.array(dictionary.slots_of(labels), dtype=int), set(dictionary.columns_of(terms))
    for fit in fits:
        if fit.ridge is not None or fit.factors is not None:  # these read every column
            correlation = dictionary.linear[slots] @ dictionary.linear[fit.slot] / len(fit.mean)
            read.update(dictionary.owner[slots[np.abs(correlation) > PROXY_CORRELATION]].tolist())
    bent = (term for term in terms if not term.is_linear and Kind.MISSING not in dictionary.kind[list(term.slots)])
    needed = [*(j for j in labels if j in read), *dictionary.columns_of(bent)]
    if not (held := np.isnan(dictionary.values[:, needed]).sum(1) > 0).any():
        return law
    return replace(law, residuals=law.residuals * ~held, held=(held, dictionary.values[:, columns]))
