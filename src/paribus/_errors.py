"""The error for a user's mistake, and the wording that messages and notes share."""

import difflib
from collections.abc import Collection, Iterable, Sequence
from numbers import Integral, Real


class InputError(ValueError):
    """The data or the arguments cannot work. The message is one sentence that names the cause."""


class NothingToTestError(InputError):
    """The table is well formed, but holds too little for any test."""


def listing(names: Iterable[object], most: int | None = None) -> str:
    """Quoted names for a sentence, cut short after `most` of them."""
    quoted = [repr(name) for name in names]
    if most is not None and len(quoted) > most:
        return f"{', '.join(quoted[:most])} and {len(quoted) - most} more"
    return ", ".join(quoted)


def first_line(error: Exception) -> str:
    return next(iter(str(error).strip().splitlines()), type(error).__name__)


def unknown_column(role: str, name: object, names: Sequence[object]) -> InputError:
    by_spelling = {str(known).casefold(): known for known in names}
    closest = difflib.get_close_matches(str(name).casefold(), by_spelling, n=1, cutoff=0.5)
    hint = f"did you mean {by_spelling[closest[0]]!r}?" if closest else f"the columns are {listing(names, 8)}."
    return InputError(f"The {role} {name!r} is not a column of the table; {hint}")


def check_fraction(name: str, value: object) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(f"{name} must be a number strictly between 0 and 1, not {value!r}.")


def check_count(name: str, value: object, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {listing(choices)}, not {value!r}.")
