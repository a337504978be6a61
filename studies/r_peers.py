"""Peers in R. `Rscript` must be on the path, with the packages susieR, survival, MASS, sandwich and grf."""

import os
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from subprocess import PIPE
from typing import Any

import numpy as np
import pandas as pd

from paribus.datasets import Simulation
from studies.outcome_designs import Observed

# Each peer takes the outcome y, its companion z and the columns X, and gives a list of vectors.
_SERVER = """
by_pvalue <- function(z) as.list(which(p.adjust(2 * pnorm(-abs(z)), "BH") <= 0.1))
wald <- function(fit, variance, X) by_pvalue(tail(coef(fit) / sqrt(diag(variance))[seq_along(coef(fit))], ncol(X)))
slopes <- function(fit, X) lapply(list(coef(fit), sqrt(diag(vcov(fit)))[seq_along(coef(fit))]), tail, ncol(X))
peers <- list(
  regression = function(y, z, X) {
    is_binary <- all(y %in% 0:1)
    fit <- if (is_binary) suppressWarnings(glm(y ~ X, binomial)) else lm(y ~ X)
    b <- coef(fit)[-1]; V <- vcov(fit)[-1, -1]; owner <- z[seq_along(b)]
    test <- function(j) {
      k <- which(owner == j & !is.na(b))
      if (!length(k)) return(1)
      wald <- b[k] %*% solve(V[k, k], b[k], tol = 0) / length(k)
      pf(wald, length(k), if (is_binary) Inf else df.residual(fit), lower.tail = FALSE)
    }
    as.list(unique(owner)[p.adjust(sapply(unique(owner), test), "BH") <= 0.1])
  },
  susieR = function(y, z, X) susieR::susie(X, y, coverage = 0.9)$sets$cs,
  susie_seconds = function(y, z, X) list(sum(system.time(susieR::susie(X, y, coverage = 0.9))[1:2])),
  cox = function(y, z, X) { fit <- survival::coxph(survival::Surv(y, z) ~ X); wald(fit, vcov(fit), X) },
  poisson = function(y, z, X) { fit <- glm(y ~ X, poisson, offset = log(z)); wald(fit, sandwich::sandwich(fit), X) },
  odds = function(y, z, X) { fit <- MASS::polr(factor(y) ~ X, Hess = TRUE); wald(fit, vcov(fit), X) },
  lm_slopes = function(y, z, X) slopes(lm(y ~ X), X),
  logit_slopes = function(y, z, X) slopes(glm(y ~ X, binomial), X),
  cox_slopes = function(y, z, X) slopes(survival::coxph(survival::Surv(y, z) ~ X), X),
  poisson_slopes = function(y, z, X) slopes(glm(y ~ X, poisson, offset = log(z)), X),
  odds_slopes = function(y, z, X) slopes(MASS::polr(factor(y) ~ X, Hess = TRUE), X),
  interactions = function(y, z, X) { fit <- lm(y ~ z * X); wald(fit, vcov(fit), X) },
  forest = function(y, z, X) {
    forest <- grf::causal_forest(X, y, z, num.threads = 1, seed = 1)
    by_pvalue(grf::best_linear_projection(forest, X)[-1, 3])
  }
)
requests <- file("stdin", "r")
while (length(request <- scan(requests, "", nlines = 1, sep = "\\t", quiet = TRUE))) {
  table <- matrix(readBin(request[1], "double", file.size(request[1]) / 8), nrow = as.integer(request[2]))
  sets <- suppressMessages(peers[[request[3]]](table[, 1], table[, 2], table[, -(1:2)]))
  cat(paste(sapply(sets, paste, collapse = " "), collapse = ";"), "\\n")
  flush(stdout())
}
"""


def credible_sets(data: Simulation) -> list[set[int]]:
    """susieR's 90% sets, at its other defaults. A label enters as one indicator for each level."""
    parts, owner = _indicators(data)
    return [{int(owner[int(k) - 1]) for k in each} for each in _ask("susieR", data.y, data.y, *parts)]


def regression_selection(data: Simulation) -> list[set[int]]:
    """Benjamini–Hochberg at 0.1 on `lm`, or a logistic `glm`, of all columns. A label's levels are tested together."""
    parts, owner = _indicators(data, drop_first=True)
    return [{int(each[0])} for each in _ask("regression", data.y, np.resize(owner, len(data.y)), *parts)]


def _indicators(data: Simulation, drop_first: bool = False) -> tuple[list[pd.DataFrame], np.ndarray]:
    """Each column as numbers, and the position of the column that each number comes from."""
    X = pd.DataFrame(data.X)
    parts = [pd.get_dummies(X[[name]], drop_first=drop_first) for name in X]
    return parts, np.repeat(np.arange(len(parts)), [part.shape[1] for part in parts])


def susie_seconds(data: Simulation) -> float:
    """The CPU time of that fit, on a table of numbers."""
    return _ask("susie_seconds", data.y, data.y, data.X)[0][0]


def classical_selection(peer: str, data: Observed) -> list[set[int]]:
    """Benjamini–Hochberg at 0.1 on the slopes of one fit, or of a causal forest's best linear projection."""
    return [{int(k) - 1 for k in each} for each in _ask(peer, *_outcome(data), data.X)]


def classical_slopes(peer: str, data: Observed) -> np.ndarray:
    """The slopes of one fit on all columns, and their standard errors."""
    return np.array(_ask(f"{peer}_slopes", *_outcome(data), (data.X - data.X.mean(0)) / data.X.std(0))) / data.X.std(0)


def _outcome(data: Observed) -> tuple[Any, Any]:
    y = data.y if pd.api.types.is_numeric_dtype(data.y) else pd.Categorical(data.y).codes
    return y, next(iter(data.keywords.values()), y)


def _ask(peer: str, *columns: Any) -> list[list[float]]:
    server = _server()
    assert server.stdin is not None
    assert server.stdout is not None
    with tempfile.TemporaryDirectory() as folder:
        np.column_stack(columns).astype(float).T.tofile(path := Path(folder, "table"))
        print(path, len(columns[0]), peer, sep="\t", file=server.stdin, flush=True)
        if not (answer := server.stdout.readline()):
            raise RuntimeError(f"The peer {peer} stopped; see its message above.")
    return [list(map(float, each.split())) for each in answer.split(";") if each.strip()]


@cache
def _server() -> "subprocess.Popen[str]":
    """One R process for each worker, as starting R takes longer than a fit."""
    with tempfile.NamedTemporaryFile("w", suffix=".R", delete=False) as script:
        script.write(_SERVER)
    environment = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    return subprocess.Popen(["Rscript", script.name], stdin=PIPE, stdout=PIPE, text=True, env=environment)
