"""Knockoffs from the user's own generator."""

from collections.abc import Sequence

import numpy as np

from paribus._errors import InputError
from paribus._methods.knockoffs.generators.protocol import KnockoffSampler
from paribus._seeds import Seeds
from paribus._types import Floats, Ints


class ExternalGenerator:
    def __init__(self, sampler: KnockoffSampler, values: Floats, features: Sequence[Ints]) -> None:
        self.name = type(sampler).__name__
        self.notes: list[str] = []
        self._sampler, self._values, self._columns = sampler, values, np.concatenate(features)

    def draw(self, seeds: Seeds) -> Floats:
        values, columns = self._values, self._columns
        drawn = np.asarray(self._sampler.draw_knockoffs(values.copy(), seeds.stream("own knockoffs")), dtype=float)
        if drawn.shape != values.shape:
            raise InputError(f"The sampler's knockoffs have shape {drawn.shape}, but X has shape {values.shape}.")
        if not (np.isfinite(drawn) | np.isnan(values))[:, columns].all():
            raise InputError("The sampler's knockoffs hold missing or infinite values.")
        knockoffs = values.copy()
        knockoffs[:, columns] = np.where(np.isnan(values), np.nan, drawn)[:, columns]
        return knockoffs
