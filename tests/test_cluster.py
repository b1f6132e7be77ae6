"""A real local Dask cluster gives the single machine's results, also when a worker is killed."""

import os
import signal
import threading

import polars as pl
import pytest
from cases.spine import applicants
from distributed import LocalCluster

import paclearn
from paclearn.holdout.tournament import tournament
from paclearn.pipeline import batch, workers
from paclearn.pipeline.predict import predicted_batches

LOCAL = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}


@pytest.fixture(scope="module")
def scheduler():
    with LocalCluster(n_workers=2, threads_per_worker=1, **LOCAL) as cluster:
        yield cluster.scheduler_address


def test_a_killed_worker_changes_no_model(scheduler, tmp_path, monkeypatch):
    rows, marker, here = applicants(400, 0).drop("grade"), tmp_path / "killed", os.getpid()
    alone = paclearn.learn(rows)

    def sabotaged(task, table, delta, seed, mapper):
        def with_a_death(function, jobs):
            def job(place):
                assert os.getpid() != here
                if place == 1 and not marker.exists():
                    marker.touch()
                    os.kill(os.getpid(), signal.SIGKILL)
                return function(place)

            return mapper(job, jobs)

        return tournament(task, table, delta, seed, with_a_death)

    monkeypatch.setattr(batch, "tournament", sabotaged)
    shared = paclearn.learn(rows, scheduler=scheduler)
    assert marker.exists()
    assert (shared.hypothesis, shared.certificate) == (alone.hypothesis, alone.certificate)


def test_partitioned_parquet_gives_the_same_answers(scheduler, tmp_path):
    model = paclearn.learn(applicants(400, 0).drop("grade"))
    for part in range(5):
        (folder := tmp_path / f"week={8 + part}").mkdir()
        applicants(300, part + 1).write_parquet(folder / "part.parquet")
    alone, shared = (
        pl.concat(part.frame for part in predicted_batches(model, tmp_path, ["week"], scheduler=at))
        for at in (None, scheduler)
    )
    assert len(alone) == 1500
    assert shared.equals(alone)
    alone, shared = (
        paclearn.certify(tmp_path, model=model, scheduler=at) for at in (None, scheduler)
    )
    assert shared.certificate == alone.certificate


def test_a_worker_with_another_version_stops_the_run(scheduler, monkeypatch):
    monkeypatch.setattr(paclearn, "__version__", "99.0")
    with pytest.raises(paclearn.InputError, match=r"version of paclearn, 99\.0: it has 0"):
        paclearn.learn("example:loans", scheduler=scheduler)


@pytest.mark.parametrize(("dies", "cause"), [(False, "no workers"), (True, "failed before")])
def test_a_cluster_that_cannot_work_says_so(monkeypatch, dies, cause):
    monkeypatch.setattr(workers, "_PATIENCE", 20 if dies else 1)
    with (
        LocalCluster(n_workers=0, **LOCAL) as cluster,
        workers.workers(cluster.scheduler_address) as mapper,
    ):
        if dies:
            threading.Timer(0.3, cluster.close).start()
        with pytest.raises(paclearn.InputError, match=cause):
            mapper(abs, [1, 2])
