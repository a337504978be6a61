"""Dates from text, where their spelling leaves no doubt."""

import re
import warnings
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pandas as pd
from dateutil.parser import parse

from paribus._errors import InputError

MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d\d?(st|nd|rd|th)?"
DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?"
    # A short year needs slashes or a padded day and month, or codes such as 1.2.10 would pass for dates.
    r"|(?=\d+/|\d\d.\d\d.|\d+.\d+.\d{4})(?P<first>\d\d?)(?P<sign>[-/.])(?P<second>\d\d?)(?P=sign)\d\d(\d\d)?"
    rf"|{_DAY}[-/ ]?{MONTH}[-/ ]?\d\d(\d\d)?|{MONTH} {_DAY},? \d{{4}})"
    r"((T|,? +)\d\d?:\d\d(:\d\d(\.\d+)?)? ?([ap]m)? ?(Z|UTC|[+-]\d\d(:?\d\d)?)?)?",
    re.IGNORECASE,
)


def to_dates(texts: list[str], describe: Callable[[str], str]) -> np.ndarray:
    """NaT for a text that is no date. `describe` words where a text stands, for a message."""
    matches = [DATE.fullmatch(text) for text in texts]
    year_last = [match for match in matches if match and match["first"]]
    day_first = _is_day_first(year_last, describe)
    dates = np.full(len(texts), np.datetime64("NaT", "us"))
    # pandas would apply `dayfirst` to dates that start with the year as well.
    for is_year_last in (False, True):
        chosen = [i for i, match in enumerate(matches) if match and bool(match["first"]) == is_year_last]
        with warnings.catch_warnings(action="ignore"):
            parsed = pd.to_datetime(
                [texts[i] for i in chosen],
                format="mixed",
                dayfirst=is_year_last and day_first,
                utc=True,
                errors="coerce",
            )
        dates[chosen] = parsed.tz_localize(None).to_numpy()
        for i in np.array(chosen, dtype=int)[parsed.isna()].tolist():  # before pandas 3, those past the year 2262
            with suppress(ValueError, OverflowError):
                dates[i] = pd.Timestamp(parse(texts[i], dayfirst=is_year_last and day_first)).to_datetime64()
    return dates


def _is_day_first(matches: list[re.Match[str]], describe: Callable[[str], str]) -> bool:
    by_day = [match[0] for match in matches if int(match["first"]) > 12]
    by_month = [match[0] for match in matches if int(match["second"]) > 12]
    if by_day and by_month:
        raise InputError(f"{describe(by_month[0])} but also {by_day[0]!r}; write all dates as year-month-day.")
    # No country puts the month first in dates with points.
    in_doubt = [match[0] for match in matches if match["sign"] != "." and int(match["first"]) != int(match["second"])]
    if in_doubt and not by_day and not by_month:
        raise InputError(
            f"{describe(in_doubt[0])}, where the day or the month could come first; write the dates as year-month-day."
        )
    return not by_month
