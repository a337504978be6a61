"""Measurements that are not spelled as plain numbers or dates: with a unit, or as a clock time, period or duration."""

import re
from datetime import timedelta

import numpy as np
import pandas as pd

from paribus._data.cells.dates import MONTH

_NUMBER = r"[+\-−]?(?!0\d)\d[\d.,]*(?:[eE][+-]?\d+)?"
WITH_UNIT = re.compile(
    rf"(?P<number>[<>≤≥~]? ?{_NUMBER})(?P<space>\s?)(?P<unit>(?![eE][+-]?\d|[QWM]\d)(?:[^\W\d_]|[°%/])\S{{0,11}})"
)
AFTER_UNIT = r"[^\W\d_]{1,4}\.?\s\d[\d,]*[.,]\d+"
COMPOUND = re.compile(
    rf"[<>≤≥~]?=? ?{_NUMBER} ?[+*%]*|\d{{2,3}} ?/ ?\d{{2,3}}|{_NUMBER} ?(±|\+/-|\() ?{_NUMBER}\)?"
    r"|\d ?(['′]|ft) ?\d\d? ?([\"″]|in)?|\d\d?\+[0-6]|\d+ ?[yw][a-z]*,? ?\d\d? ?[md][a-z]*|\d+:\d\d\.\d+"
    rf"|{AFTER_UNIT}|\({_NUMBER}\)|\d+\.\d+ ?[-–] ?\d+\.\d+"
)
"""Detection limits, marked numbers, blood pressures, means with their errors, amounts in two units, and ranges."""

_CLOCK = re.compile(r"(?P<hours>\d{1,3}):(?P<minutes>[0-5]\d)(:(?P<seconds>[0-5]\d(\.\d+)?))? ?(?P<half>[ap]m)?", re.I)
_DURATION = re.compile(
    r"(-?\d+ days?,? \+?)?\d\d?:\d\d:\d\d(\.\d+)?|-?\d+ days?"
    r"|([\d.]+ ?(days?|hours?|hr|h|minutes?|min|m|seconds?|sec|s) ?)+"
)
_ISO_DURATION = re.compile(
    r"P(?=.*\d[DHMS]$)((?P<days>\d+)D)?(T((?P<hours>\d+)H)?((?P<minutes>\d+)M)?((?P<seconds>[\d.]+)S)?)?"
)
_PERIODS = {
    r"(?P<year>\d{4})[-/M](?P<month>0?[1-9]|1[0-2])": "{year}-{month}-01",
    r"(?P<month>0?[1-9]|1[0-2])[-/](?P<year>\d{4})": "{year}-{month}-01",
    rf"(?P<month>{MONTH})[- ](?P<year>\d{{4}})": "1 {month} {year}",
    r"(?P<year>\d{4})[- ]?Q(?P<quarter>[1-4])": "{year}Q{quarter}",
    r"Q(?P<quarter>[1-4])[- /](?P<year>\d{4})": "{year}Q{quarter}",
}
_WEEK = re.compile(r"(\d{4})-?W(0[1-9]|[1-4]\d|5[0-3])")


def read_time(text: str) -> tuple[str, float | np.datetime64 | np.timedelta64] | None:
    """Its kind and value: "clock" in hours, "period" as its first day, or "duration"."""
    if clock := _CLOCK.fullmatch(text):
        hours = (
            int(clock["hours"]) % 12 + 12 * (clock["half"].lower() == "pm") if clock["half"] else int(clock["hours"])
        )
        return "clock", hours + int(clock["minutes"]) / 60 + float(clock["seconds"] or 0) / 3600
    try:
        if week := _WEEK.fullmatch(text):
            return "period", np.datetime64(pd.Timestamp.fromisocalendar(*map(int, week.groups()), 1), "us")
        for pattern, spelling in _PERIODS.items():
            if period := re.fullmatch(pattern, text, re.I):
                return "period", np.datetime64(pd.Period(spelling.format(**period.groupdict())).to_timestamp(), "us")
        if span := _ISO_DURATION.fullmatch(text):  # pandas reads no more than two digits of each part
            return "duration", np.timedelta64(timedelta(**{unit: float(n) for unit, n in span.groupdict("0").items()}))
        return ("duration", pd.Timedelta(text).to_timedelta64()) if _DURATION.fullmatch(text) else None
    except (ValueError, OverflowError):
        return None
