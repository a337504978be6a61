"""The line that long jobs show."""

import io
import sys
import threading

import pytest

import paribus
from paribus._parallel import Workers
from paribus._progress import reporting
from paribus.datasets import simulate


class Terminal(io.StringIO):
    def __init__(self):
        super().__init__()
        self.written = threading.Semaphore(0)

    def isatty(self):
        return True

    def write(self, text):
        self.written.release()
        return super().write(text)

    def wait_for(self, text, times=1):
        while self.getvalue().count(text) < times:
            assert self.written.acquire(timeout=30)


@pytest.fixture(autouse=True)
def quick_clock(monkeypatch):
    monkeypatch.setattr("paribus._progress._SECONDS_BEFORE_LINE", 0)
    monkeypatch.setattr("paribus._progress._SECONDS_A_TICK", 0.01)


def test_the_line_moves_during_one_long_step_and_is_wiped(monkeypatch):
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    with reporting("Reading"):
        terminal.wait_for("] Reading", times=3)
        Workers().map("Testing", terminal.wait_for, [("Testing, 0 of 2",), ("Testing, 1 of 2",)])
    assert not terminal.getvalue().rstrip("\r").rsplit("\r", 1)[1].strip()


@pytest.mark.parametrize(
    ("stream", "progress", "is_shown"),
    [(Terminal, None, True), (Terminal, False, False), (io.StringIO, None, False), (io.StringIO, True, True)],
)
def test_it_shows_on_a_terminal_or_when_asked(stream, progress, is_shown, monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream())
    data = simulate("linear", n=200, p=8, rng=0)
    paribus.select(data.X, data.y, rng=0, progress=progress)
    assert bool(sys.stderr.getvalue()) == is_shown
