"""The columns that --target names, by name, list or pattern."""

import re
from collections.abc import Collection, Sequence

from paribus._cli.header import Header


def targets(typed: Sequence[str], header: Header, taken: Collection[str]) -> list[str]:
    """A pattern passes over the columns that are `taken` for other roles. What matches nothing is returned as typed."""
    found: list[str] = []
    for part in header.split(typed):
        if not is_pattern(part, header):
            found.append(header.find(part))
            continue
        # Unlike in a shell, brackets are plain text, as they are common around units.
        pattern = re.compile(re.escape(part).replace(r"\*", ".*").replace(r"\?", "."), re.IGNORECASE)
        found += [name for name in header.names if pattern.fullmatch(name) and name not in taken] or [part]
    return list(dict.fromkeys(found))


def is_pattern(typed: str, header: Header) -> bool:
    return not header.matches(typed) and ("*" in typed or "?" in typed)
