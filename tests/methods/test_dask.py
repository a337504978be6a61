"""On a real cluster of worker processes, on loopback."""

import os
import signal
from contextlib import suppress
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import paribus
from paribus.datasets import simulate

distributed = pytest.importorskip("distributed")
data = simulate("linear", n=300, p=12, rng=0)


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(processes=True, **options) as cluster, distributed.Client(cluster) as client:
        yield client


def wait_for_two_workers(client):
    """Dask does not always replace a worker that an earlier test killed."""
    try:
        client.wait_for_workers(2, timeout=15)
    except TimeoutError:
        client.cluster.scale(len(client.cluster.worker_spec) + 1)
        client.wait_for_workers(2, timeout=60)


@pytest.mark.parametrize("procedure", ["select", "importance", "knockoffs"])
def test_the_result_equals_the_local_one(client, procedure):
    local = getattr(paribus, procedure)(data.X, data.y, rng=0)
    with distributed.get_task_stream(client) as stream, joblib.parallel_config(backend="dask"):
        remote = getattr(paribus, procedure)(data.X, data.y, rng=0)
    assert stream.data
    pd.testing.assert_frame_equal(remote.to_frame(), local.to_frame())


def near_copies(outcome):
    """Column 7 hides column 0, so that there is a set as well as a selected variable."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((300, 7))
    X = np.column_stack([X, rng.normal(X[:, 0], 0.02)])
    index, arm, end = X[:, 0] + X[:, 1], rng.integers(2, size=300), rng.exponential(3, 300)
    time = rng.exponential(np.exp(-index))
    return X, {
        "number": {"y": rng.normal(index)},
        "classes": {"y": np.array(["low", "middle", "high"])[np.digitize(rng.normal(index), [-1, 1])]},
        "grades": {"y": np.digitize(rng.normal(index), [-1, 0, 1]), "task": "ordinal"},
        "counts": {"y": rng.poisson(end * np.exp(index / 2 + 1)), "exposure": end},
        "survival": {"y": np.minimum(time, end), "event": time <= end},
        "treatment": {"y": rng.normal(2 * arm * index), "treatment": arm},
    }[outcome]


@pytest.mark.parametrize("outcome", ["number", "classes", "grades", "counts", "survival", "treatment"])
def test_sets_of_every_family_survive_a_killed_worker(client, tmp_path, outcome):
    marker, (X, observed) = str(tmp_path / "killed"), near_copies(outcome)

    class Fatal(distributed.WorkerPlugin):
        """Kills the first worker to finish a task, which takes that result with it."""

        def transition(self, key, start, finish, **_):
            if (start, finish) == ("executing", "memory"):
                with suppress(FileExistsError):
                    os.mkdir(marker)
                    os.kill(os.getpid(), signal.SIGKILL)

    local = paribus.select(X, **observed, rng=0)
    wait_for_two_workers(client)
    client.register_plugin(Fatal(), name="fatal")
    with joblib.parallel_config(backend="dask"):
        remote = paribus.select(X, **observed, rng=0)
    assert Path(marker).exists()
    assert {0, 7} in map(set, remote.sets)
    pd.testing.assert_frame_equal(remote.to_frame(), local.to_frame())
    pd.testing.assert_frame_equal(remote.sets_frame(), local.sets_frame())


@pytest.mark.parametrize("victims", [1, 2])
def test_workers_killed_midway_change_nothing(client, tmp_path, victims):
    """Killing both also loses the only copies of the table that the cluster had."""
    home, marker = os.getpid(), str(tmp_path / "killed")
    wait_for_two_workers(client)
    pids = list(client.run(os.getpid).values())

    class Fatal(Ridge):
        """Kills workers the first time that it is refitted without column 3."""

        def fit(self, X, y):
            if os.getpid() != home and np.ptp(X[:, 3]) == 0 and not Path(marker).exists():
                Path(marker).touch()
                for pid in sorted(pids, key=lambda pid: pid == os.getpid())[-victims:]:
                    os.kill(pid, signal.SIGKILL)
            return super().fit(X, y)

    local = paribus.importance(data.X, data.y, model=Fatal(), method="loco", estimand="model", cv=2, rng=0)
    with joblib.parallel_config(backend="dask"):
        remote = paribus.importance(data.X, data.y, model=Fatal(), method="loco", estimand="model", cv=2, rng=0)
    assert Path(marker).exists()
    pd.testing.assert_frame_equal(remote.to_frame(), local.to_frame())


def test_blocks_of_rows_go_to_the_workers_and_survive_a_killed_one(client, tmp_path, monkeypatch):
    monkeypatch.setattr("paribus._data.limits.BLOCK_ROWS", 400)
    marker, tall = str(tmp_path / "killed"), simulate("linear", n=1600, p=6, rng=0)
    frame = pytest.importorskip("dask.dataframe").from_pandas(pd.DataFrame(tall.X).assign(y=tall.y), npartitions=3)

    class Fatal(distributed.WorkerPlugin):
        """Kills the first worker to finish a block."""

        def transition(self, key, start, finish, **_):
            if (start, finish) == ("executing", "memory") and "Summary(" in repr(self.worker.data[key])[:99]:
                with suppress(FileExistsError):
                    os.mkdir(marker)
                    os.kill(os.getpid(), signal.SIGKILL)

        def setup(self, worker):
            self.worker = worker

    local = paribus.select(pd.DataFrame(tall.X), tall.y, rng=0)
    wait_for_two_workers(client)
    client.register_plugin(Fatal(), name="fatal")
    with joblib.parallel_config(backend="dask"):
        remote = paribus.select(frame, "y", rng=0)
    assert Path(marker).exists()
    pd.testing.assert_frame_equal(remote.to_frame(), local.to_frame())
