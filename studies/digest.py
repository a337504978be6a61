"""A digest of the code that makes a study's figures, so that those of other code are never taken for its own."""

import ast
import hashlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import paribus

_PACKAGE, _STUDIES = Path(paribus.__file__).parent, Path(__file__).parent
_OF_PEERS = "peer_study peers r_peers compared_tables real_tables ordinary_tables outcome_designs cells"


@cache
def present_digest() -> str:
    """Taken once, so that an edit during a study does not claim the repeats of the code that is running."""
    return digest(_PACKAGE, _STUDIES)


@cache
def peers_digest() -> str:
    """Of the peers, their tables and their scoring."""
    files = [*sorted((_PACKAGE / "datasets").glob("*.py")), *(_STUDIES / f"{name}.py" for name in _OF_PEERS.split())]
    return _digest_of({path.name: path for path in files})


def digest(package: Path, studies: Path) -> str:
    """The pages and the benchmarks do not count, as they make no repeats."""
    files = {f"paribus/{path.relative_to(package).as_posix()}": path for path in package.rglob("*.py")}
    files |= {f"studies/{path.name}": path for path in studies.glob("*.py") if not path.stem.endswith("page")}
    return _digest_of(files)


def _digest_of(files: Mapping[str, Path]) -> str:
    """Comments, docstrings and layout do not count."""
    found = hashlib.sha256()
    for name in sorted(files):
        tree = _WithoutDocstrings().visit(ast.parse(files[name].read_bytes()))
        found.update(f"{name}\n{ast.dump(tree)}\n".encode())
    return found.hexdigest()[:16]


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        """Any text that stands alone as a statement, as the docstring of a constant or a field does."""
        return None if isinstance(node.value, ast.Constant) and isinstance(node.value.value, str) else node
