"""The records of what each variable does to the outcome. Sizes are on the scale of the link."""

from math import nan
from typing import NamedTuple

from paribus._types import Name

DIRECTIONS = ("up", "down", "curved", "differs", "")
"""In the order in which a table sorts them."""
SMALL_SHARE = 0.03
"""Of the outcome's variation. A small difference across the interquartile range explains 2%."""


class Slope(NamedTuple):
    variable: int
    """A position among the features."""
    subject: str
    """As in `Expansion`."""
    level: str
    reference: str
    """For labels and flags, the two that are compared; otherwise both empty."""
    step: float
    """A round number of units, about the interquartile range; for labels, 1."""
    value: float
    """For one unit. NaN under separation, where one limit is infinite."""
    error: float
    """For advice on the number of rows; intervals do not come from it."""
    low: float
    high: float
    """The 95% limits for one unit, which need not be symmetric."""


class Shape(NamedTuple):
    variable: int
    subject: str
    places: tuple[float, ...]
    """The variable's mean in each of a few bins."""
    values: tuple[float, ...]
    """Against the average row."""
    errors: tuple[float, ...]


class Account(NamedTuple):
    variable: int
    direction: str
    """As far as it is established, given that the variable matters."""
    partner: tuple[Name, ...]
    """The columns that it mainly acts together with, if any."""
    changes_shape: bool
    """Whether the family's second test is the one that sees it."""
    alone_pvalue: float
    alone_direction: str
    """With no other column held equal, by the clearest of its line, its ranks and a bend."""
    explained: float
    """The share of its variance that the other columns predict."""
    stand_ins: tuple[Name, ...]
    span: tuple[float, ...]
    """For a number, where the middle nine tenths of its values lie."""
    is_date: bool
    blank: str = ""
    """Why it has no slope, to follow "because"."""
    forms: tuple[Name, ...] = ()
    """Other columns that are the same measurement in another form, and were tested as this one variable."""
    swing: tuple[float, ...] = ()
    """The size of its curve: the places where the outcome is lowest and highest, as from and to; their contrast; and
    its simultaneous 95% limits."""
    marginal_pvalue: float = nan
    """Of the regression on it alone. Results of format 2 have none."""


class Effects(NamedTuple):
    scale: str
    """"difference", or the name of a ratio."""
    origin: float
    """What shapes are added to, where they have the outcome's units."""
    small: float
    """The largest effect of a step that convention calls small."""
    freedom: float
    """For the bands of shapes."""
    slopes: tuple[Slope, ...]
    shapes: tuple[Shape, ...]
    accounts: tuple[Account, ...]
    shows_every_slope: bool = False
    """Results of format 2 were published with the slope of a curve, and must go on showing it."""
    small_share: float = SMALL_SHARE
    """The most of the outcome's variation that a small effect explains."""

    @property
    def is_ratio(self) -> bool:
        return self.scale.endswith("ratio")
