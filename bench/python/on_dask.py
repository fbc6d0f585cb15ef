"""Dask distributed as a peer: one-thread worker processes."""

import contextlib
import logging

import dask
import distributed

import framework
import remote

SETTINGS = {
    "temporary-directory": framework.SCRIPTS,
    # The scheduler and workers always listen for HTTP. With no routes they serve nothing.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # Monitors slow the tasks, and would use the cores during others' turns.
    "distributed.worker.profile.enabled": False,
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.admin.tick.interval": "1h",
    "distributed.admin.tick.limit": "2h",
    "distributed.admin.system-monitor.interval": "1h",
    "distributed.admin.system-monitor.gil.enabled": False,
    # By default the workers return each freed buffer to the system, and fault it in again.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
}


@contextlib.contextmanager
def cluster():
    dask.config.set(SETTINGS)
    with (
        distributed.LocalCluster(
            n_workers=remote.WORKERS,
            threads_per_worker=1,
            memory_limit=None,  # Mapped files would count against a limit, and pause the worker.
            host=framework.HOST,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": f"{framework.HOST}:0"},
            silence_logs=logging.ERROR,
        ) as workers,
        distributed.Client(workers) as client,
    ):
        yield (
            f"Dask distributed {distributed.__version__}",
            lambda task, count: client.gather(client.map(task, range(count), pure=False)),
        )


if __name__ == "__main__":
    framework.main(cluster)
