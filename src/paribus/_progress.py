"""One line on standard error that says what a long job is doing, and for how long it has run."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

_SECONDS_BEFORE_LINE, _SECONDS_A_TICK = 1.0, 0.25


@dataclass
class Step:
    label: str
    total: int = 0
    done: int = 0
    stays: bool = False
    """Whether it is shown in front of the steps within it."""

    def __str__(self) -> str:
        return f"{self.label}, {self.done:,} of {self.total:,}" if self.total > 1 else self.label


_steps: ContextVar[list[Step] | None] = ContextVar("steps", default=None)
"""Those under way, the innermost last. Other threads have none, so a task's own steps are not shown."""


@contextmanager
def step(label: str, total: int = 0, stays: bool = False) -> Iterator[Step]:
    steps = _steps.get() or []
    steps.append(own := Step(label, total, stays=stays))
    try:
        yield own
    finally:
        steps[:] = [each for each in steps if each is not own]


@contextmanager
def reporting(label: str, progress: bool | None = None) -> Iterator[None]:
    """A clock moves the line, so that it never stalls in one long step. None shows it only on a terminal."""
    is_shown = sys.stderr is not None and sys.stderr.isatty() if progress is None else progress
    if _steps.get() is not None or not is_shown:
        with step(label):
            yield
        return
    steps, has_ended = [Step(label)], threading.Event()
    token, clock = _steps.set(steps), threading.Thread(target=_tick, args=(steps, has_ended), daemon=True)
    clock.start()
    try:
        yield
    finally:
        has_ended.set()
        clock.join()
        _steps.reset(token)


def _tick(steps: list[Step], has_ended: threading.Event) -> None:
    start = time.monotonic()
    if has_ended.wait(_SECONDS_BEFORE_LINE):
        return
    from tqdm import tqdm

    with tqdm(bar_format="{desc}", leave=False) as line:
        while not has_ended.is_set():
            shown = ": ".join(map(str, [*(each for each in steps[:-1] if each.stays), steps[-1]]))
            line.set_description_str(f"[{tqdm.format_interval(time.monotonic() - start)}] {shown}")
            has_ended.wait(_SECONDS_A_TICK)
