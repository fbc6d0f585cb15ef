"""A long-lived peer that owns a cluster of Dask or Spark, on loopback."""

import contextlib
import os
import time

import psutil

import blas
import remote
import search
import serve

HOST = "127.0.0.1"
# The suite removes this folder, so the frameworks' temporary files go in it.
SCRIPTS = os.path.dirname(os.path.abspath(__file__))
# Enough for imports, connections and a JVM's first compilations.
WARM_UP_JOBS = 40


def _blas_of_worker(_):
    return blas.describe()["versions"]


def _cpu_seconds(root):
    total = 0
    for process in root, *root.children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:2])
    return total


class Peer(serve.Peer):
    def __init__(self, version, map_on_workers):
        super().__init__()
        self.version, self.map = version, map_on_workers

    def describe(self):
        for _ in range(WARM_UP_JOBS):
            libraries = self.map(_blas_of_worker, remote.WORKERS)
        self._settle()
        return {"versions": f"{self.version}; on a worker, {libraries[0]}"}

    def tune(self, case):
        self.release()
        trials = search.Trials(case)
        remote.explore(trials, self.map)
        return self._adopt(trials)

    def await_idle_suite(self):
        """Follows a turn of a cluster that the suite itself has started."""
        self._settle(os.getppid())

    def _settle(self, root=None):
        """Waits until none of the cluster's processes uses the CPU, as that would slow whatever is timed next."""
        for _ in range(400):
            before = _cpu_seconds(psutil.Process(root))
            time.sleep(0.05)
            if _cpu_seconds(psutil.Process(root)) == before:
                return
        raise RuntimeError("the cluster's processes never fall idle")


def main(cluster):
    """Serves requests inside cluster(), a context that gives the framework's version and its map."""
    os.environ.update({f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}, PYTHONPATH=SCRIPTS)
    replies = serve.take_stdout()
    with cluster() as (version, map_on_workers):
        serve.answer(Peer(version, map_on_workers), replies)
