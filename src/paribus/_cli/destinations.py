"""Where a result goes: standard output, standard error and files."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from paribus._errors import InputError, check_fraction
from paribus._inference.rule import DEFAULT_MARGIN
from paribus._output.text import printable
from paribus._output.writing import check_writable
from paribus._progress import reporting

if TYPE_CHECKING:
    from paribus._output.many.selections import Selections
    from paribus._output.results import Selection

Writer = Callable[[Path], object]


@dataclass(frozen=True)
class Destinations:
    format: str
    report: Path | None
    save: Path | None
    margin: float

    @classmethod
    def checked(cls, flags: Mapping[str, Any], inputs: Sequence[Path | None]) -> "Destinations":
        report, save = flags["report"], flags["save"]
        for flag, path in (("--report", report), ("--save", save)):
            if path is not None:
                if any(_is_same_file(path, source) for source in inputs if source is not None):
                    raise InputError(f"{flag} would overwrite the input {str(path)!r}; choose another name.")
                check_writable(path)
        if report is not None and save is not None and _is_same_file(report, save):
            raise InputError(f"--report and --save cannot both write {str(save)!r}.")
        margin = DEFAULT_MARGIN if flags.get("margin") is None else flags["margin"]
        check_fraction("--margin", margin)
        return cls(flags["format"], report, save, margin)

    def deliver(self, selection: "Selection", explanations: Sequence[str] = ()) -> None:
        """Any `explanations` are printed in place of the result and its notes."""
        from paribus._output import exports, terminal

        view = {"table": terminal.full, "json": exports.as_json, "csv": exports.as_csv}[self.format]
        text = partial(terminal.paragraphs, [*explanations]) if explanations else partial(view, selection, self.margin)
        report = partial(selection.to_html, margin=self.margin)
        self._send(selection.save, report, text, [] if explanations else selection.notes)

    def deliver_many(self, selections: "Selections") -> None:
        from paribus._output.many import exports, text

        view = {"table": text.full, "json": exports.as_json, "csv": exports.as_csv}[self.format]
        self._send(selections.save, selections.to_html, partial(view, selections), selections.notes)

    def _send(self, save: Writer, report: Writer, text: Callable[[], str], notes: Sequence[str]) -> None:
        # Files come first, so that a closed pipe cannot lose them; a full disk must not lose the printed result.
        try:
            with reporting("Writing files"):
                if self.save is not None:
                    save(self.save)
                if self.report is not None:
                    report(self.report)
        finally:
            self._print(text, notes)

    def _print(self, text: Callable[[], str], notes: Sequence[str]) -> None:
        try:
            if self.format == "table":
                click.echo(text())
            else:  # as bytes, since data must be UTF-8 whatever the locale
                click.echo(text().encode(), nl=False)
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            raise InputError(f"Cannot write to standard output: {error.strerror or error}.") from None
        finally:
            for note in notes:
                click.echo(f"Note: {printable(note)}", err=True)


def _is_same_file(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)
