"""On a real cluster of worker processes, on loopback."""

import os
import signal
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
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(processes=True, **options) as cluster, distributed.Client(cluster) as client:
        yield client


@pytest.mark.parametrize("procedure", ["select", "importance", "knockoffs"])
def test_the_result_equals_the_local_one(client, procedure):
    local = getattr(paribus, procedure)(data.X, data.y, rng=0)
    with distributed.get_task_stream(client) as stream, joblib.parallel_config(backend="dask"):
        remote = getattr(paribus, procedure)(data.X, data.y, rng=0)
    assert stream.data
    pd.testing.assert_frame_equal(remote.to_frame(), local.to_frame())


@pytest.mark.parametrize("victims", [1, 2])
def test_workers_killed_midway_change_nothing(client, tmp_path, victims):
    """Killing both also loses the only copies of the table that the cluster had."""
    home, marker = os.getpid(), str(tmp_path / "killed")
    client.wait_for_workers(2)
    pids = list(client.run(os.getpid).values())

    class Fatal(Ridge):
        """Kills workers the first time that it is refitted without column 3."""

        def fit(self, X, y):
            if os.getpid() != home and np.ptp(X[:, 3]) == 0 and not Path(marker).exists():
                Path(marker).touch()
                for pid in sorted(pids, key=lambda pid: pid == os.getpid())[-victims:]:
                    os.kill(pid, signal.SIGKILL)
            return super().fit(X, y)

    local = paribus.importance(data.X, data.y, model=Fatal(), method="loco", cv=2, rng=0)
    with joblib.parallel_config(backend="dask"):
        remote = paribus.importance(data.X, data.y, model=Fatal(), method="loco", cv=2, rng=0)
    assert Path(marker).exists()
    pd.testing.assert_frame_equal(remote.to_frame(), local.to_frame())
