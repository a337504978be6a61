"""Where a result goes: standard output, standard error and files."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from paribus._errors import InputError, check_fraction
from paribus._inference.rule import DEFAULT_MARGIN
from paribus._output.text import printable
from paribus._output.writing import check_writable
from paribus._progress import reporting

if TYPE_CHECKING:
    from paribus._output.results import Selection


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
        # Files come first, so that a closed pipe cannot lose them; a full disk must not lose the printed result.
        try:
            with reporting("Writing files"):
                if self.save is not None:
                    selection.save(self.save)
                if self.report is not None:
                    selection.to_html(self.report, margin=self.margin)
        finally:
            self._print(selection, explanations)

    def _print(self, selection: "Selection", explanations: Sequence[str]) -> None:
        from paribus._output import exports, terminal

        try:
            if explanations:
                click.echo(terminal.paragraphs(list(explanations)))
            elif self.format == "table":
                click.echo(terminal.full(selection, self.margin))
            else:  # as bytes, since data must be UTF-8 whatever the locale
                export = exports.as_json if self.format == "json" else exports.as_csv
                click.echo(export(selection, self.margin).encode(), nl=False)
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            raise InputError(f"Cannot write to standard output: {error.strerror or error}.") from None
        finally:
            for note in [] if explanations else selection.notes:
                click.echo(f"Note: {printable(note)}", err=True)


def _is_same_file(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)
