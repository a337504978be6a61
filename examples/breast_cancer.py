"""Thirty measurements of cell nuclei, many of them near copies: no column matters alone, but three groups do.

python examples/breast_cancer.py [PICTURE.png]
"""

import sys

from matplotlib.figure import Figure
from sklearn.datasets import load_breast_cancer

import paribus

X, y = load_breast_cancer(return_X_y=True, as_frame=True)

alone = paribus.select(X, y, rng=0)
print("Column by column:", alone.selected, *alone.notes, sep="\n  ")

grouped = paribus.select(X, y, features="auto", rng=0)
print(grouped)

if sys.argv[1:]:
    figure = Figure(figsize=(8, 7), layout="constrained")
    grouped.plot("tree", ax=figure.subplots())
    figure.savefig(sys.argv[1])
