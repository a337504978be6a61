"""How the command ends when it cannot finish: with one sentence and no traceback."""

import io
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import click

from paribus._errors import InputError
from paribus._output.text import printable

_MISTAKE, _INTERRUPTED = 2, 130


class PlainGroup(click.Group):
    def main(self, *args: Any, **kwargs: Any) -> NoReturn:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        kwargs["standalone_mode"] = False
        try:
            sys.exit(super().main(*args, **kwargs))
        except click.exceptions.NoArgsIsHelpError as error:
            error.show()
            sys.exit(_MISTAKE)
        except click.ClickException as error:
            _fail(error.format_message())
        except InputError as error:
            _fail(str(error))
        except MemoryError:
            _fail("There is not enough memory for this table; leave out columns or rows, or use fewer --jobs.")
        except click.Abort:
            sys.exit(_INTERRUPTED)


def _fail(message: str) -> NoReturn:
    click.echo(f"Error: {printable(message)}", err=True)
    sys.exit(_MISTAKE)


@contextmanager
def interruptible() -> Iterator[None]:
    """Let Ctrl-C end the process at once. Python's own handler would wait for compiled code to return.

    Nothing needs cleaning up: a file appears whole or not at all, local workers are threads, and a Dask scheduler
    drops the tasks of a client that is gone.
    """
    handler = signal.getsignal(signal.SIGINT)
    if handler is not signal.default_int_handler or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
