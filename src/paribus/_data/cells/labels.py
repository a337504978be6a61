"""One spelling for each label."""

import re
import unicodedata
from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc

_PADDING = " \t\r\n\0\x1a\u00a0\u2009\u200b\u202f\u3000\ufeff"


def trim(cells: pa.Array) -> pa.Array:
    return pc.utf8_trim(cells, _PADDING)


def unify_labels(counts: Counter[str]) -> dict[str, str]:
    """Maps each text to the commonest of those that differ from it only in case, spacing or a final full stop."""
    keys = {text: " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".") for text in counts}
    kinds = set(keys.values())
    if kinds <= {"true", "false"}:
        return keys
    # Case carries the meaning in genotypes (AA, Aa, aa), and where it is all that tells the labels apart.
    if len(kinds) == 1 or all(re.fullmatch(r"((\w)/?\2)+", kind) for kind in kinds):
        keys = {text: unicodedata.normalize("NFC", text) for text in counts}
    # Ties go to the plainest spelling, so that the order of the rows does not matter.
    ranked = sorted(counts, key=lambda text: (counts[text], -len(text.encode()), not text.isupper(), text))
    commonest = {keys[text]: unicodedata.normalize("NFC", text) for text in ranked}
    return {text: commonest[key] for text, key in keys.items()}
