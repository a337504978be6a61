"""The built-in sampler, one block of features at a time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from paribus._nuisance.samplers.adequacy import still_depends
from paribus._nuisance.samplers.flexible import refine, with_terms
from paribus._nuisance.samplers.gaps import StandIns, fit_on_usable_rows, held_at_gaps, held_rows
from paribus._nuisance.samplers.laws import build_law, is_determined
from paribus._nuisance.samplers.neighbours import Neighbourhoods
from paribus._nuisance.samplers.protocol import Fitted, Residual
from paribus._nuisance.samplers.rough import rough_law
from paribus._nuisance.samplers.slot_fit import SlotFit
from paribus._parallel import Workers
from paribus._regression.budget import shares
from paribus._regression.dictionary import Dictionary
from paribus._types import Ints

_ROWS_A_SHARED_TERM = 8  # with fewer, the shared terms add more noise than they cancel


class Sketch(NamedTuple):
    fitted: Fitted
    fits: list[SlotFit] | None
    """To go on from. None if the law is finished already, and empty if they were too large to keep."""


def sketch_laws(
    neighbourhoods: Neighbourhoods, blocks: list[list[Ints]], stand_ins: StandIns, workers: Workers
) -> Iterator[Sketch]:
    """From the linear regressions alone, which a whole block shares. The rest takes ten times as long."""
    tasks = [(neighbourhoods, block, stand_ins) for block in blocks]
    return chain.from_iterable(workers.each("Fitting the sampler", _sketch_block, tasks))


def finish_laws(
    neighbourhoods: Neighbourhoods, blocks: list[list[Ints]], fits: Sequence[list[SlotFit]], workers: Workers
) -> list[Fitted]:
    """`fits` are those of the sketches, for the features of all `blocks` in turn."""
    waiting, dictionary = iter(fits), neighbourhoods.dictionary
    checks = [(neighbourhoods, block, list(islice(waiting, len(block)))) for block in blocks]
    checked = workers.map("Checking the sampler", Neighbourhoods.checked, checks)
    features = list(zip(chain.from_iterable(blocks), chain.from_iterable(checked), strict=True))
    tasks = [(dictionary, features[share]) for share in shares(len(features), workers.count)]
    return [each for part in workers.map("Refining the sampler", _finish_several, tasks) for each in part]


def _finish_several(dictionary: Dictionary, features: list[tuple[Ints, list[SlotFit]]]) -> list[Fitted]:
    return [_finish_law(dictionary, *each) for each in features]


def _sketch_block(neighbourhoods: Neighbourhoods, features: Sequence[Ints], stand_ins: StandIns) -> list[Sketch]:
    dictionary, sketches = neighbourhoods.dictionary, []
    for columns, fits in zip(features, fit_on_usable_rows(neighbourhoods, features, stand_ins), strict=True):
        if len(columns) > 1 or (law := rough_law(dictionary, fits, held_rows(dictionary, columns, fits))) is None:
            sketches.append(Sketch(_finish_law(dictionary, columns, *neighbourhoods.checked([columns], [fits])), None))
        else:
            sketches.append(Sketch(_described(law, False, fits), fits))
    return sketches


def _finish_law(dictionary: Dictionary, columns: Ints, fits: Sequence[SlotFit]) -> Fitted:
    # Where a sum holds in all but a few rows, curves would only chase those.
    fits = [
        fit if is_determined(fit) else refine(dictionary, fit, columns, not dictionary.is_discrete(owner))
        for fit, owner in zip(fits, dictionary.owner[[fit.slot for fit in fits]], strict=True)
    ]
    if len(columns) > 1:
        # With terms of their own, near copies would drift apart by the errors of their separate fits.
        shared = list(dict.fromkeys(term for fit in fits for term in fit.terms))
        if len(shared) * _ROWS_A_SHARED_TERM < len(dictionary.values):
            fits = [fit if len(fit.terms) == len(shared) else with_terms(dictionary, fit, shared) for fit in fits]
    law = held_at_gaps(dictionary, columns, fits, build_law(dictionary, columns, fits))
    suspects = [fit.suspects for fit in fits if fit.suspects is not None]
    is_doubtful = bool(suspects) and still_depends(dictionary, columns, law, np.concatenate(suspects))
    return _described(law, is_doubtful, fits)


def _described(law: Residual, is_doubtful: bool, fits: Sequence[SlotFit]) -> Fitted:
    chosen = tuple(slot for fit in fits for term in fit.terms for slot in term.slots)
    is_dense = fits[0].ridge is not None or fits[0].factors is not None
    bent = Counter(slot for fit in fits for term in fit.terms if not term.is_linear for slot in term.slots)
    return Fitted(law, is_doubtful, chosen, fits[0].nearest if is_dense else (), tuple(dict(bent.most_common())))
