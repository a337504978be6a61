"""A digest of the code that makes a study's figures, so that those of other code are never taken for its own."""

import ast
import hashlib
from functools import cache
from pathlib import Path

import paribus


@cache
def present_digest() -> str:
    """Taken once, so that an edit during a study does not claim the repeats of the code that is running."""
    return digest(Path(paribus.__file__).parent, Path(__file__).parent)


def digest(package: Path, studies: Path) -> str:
    """Comments, docstrings and layout do not count. Nor do the pages and the benchmarks, which make no repeats."""
    found = hashlib.sha256()
    for label, folder in ("paribus", package), ("studies", studies):
        for name in sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.py")):
            if label != "studies" or not name.startswith(("page.py", "ablation_page.py", "benchmarks/")):
                tree = _WithoutDocstrings().visit(ast.parse((folder / name).read_bytes()))
                found.update(f"{label}/{name}\n{ast.dump(tree)}\n".encode())
    return found.hexdigest()[:16]


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        """Any text that stands alone as a statement, as the docstring of a constant or a field does."""
        return None if isinstance(node.value, ast.Constant) and isinstance(node.value.value, str) else node
