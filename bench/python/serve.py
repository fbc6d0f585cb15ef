"""A long-lived peer. It answers each line of JSON on stdin with one on stdout."""

import functools
import json
import os
import sys
import time
import timeit
import traceback

import numpy as np

import blas
import check
import copies
import dense
import formats
import inputs
import joins
import pagerank
import search
import sparse

# The modules that check a result which is not a plain product, by the key of the case that marks one.
OWN_CHECKS = {"is_copy": copies, "top_k": joins, "ranks": pagerank}


class Peer:
    """Each public method is a request. All but describe are about one case: a folder of inputs."""

    def __init__(self):
        self.release()

    def describe(self):
        about = blas.describe()
        return about | {"versions": ", ".join([about["versions"], *formats.versions()])}

    def make(self, case, workload, seed):
        """Writes the inputs, and the bounds that a right result lies within."""
        rng = np.random.default_rng(seed)
        a, b = inputs.make(workload, rng)
        if case["ranks"]:
            pagerank.make(case, a)
            return inputs.flops(a, b) * pagerank.STEPS
        inputs.store(case["a"], a, workload["a"], rng)
        if case["twins"]:
            os.link(case["a"], case["b"])
        else:
            inputs.store(case["b"], b, workload["b"], rng)
        if not case["top_k"]:
            check.Bounds.of(a, b, rng).save(case["bounds"])
        for path in filter(os.path.exists, (case[name] for name in ("a", "b", "bounds"))):
            inputs.sync(path)
        blas.settle()
        return inputs.flops(a, b)

    def check(self, case):
        """Checks the output file, whoever wrote it."""
        if judge := next((module for key, module in OWN_CHECKS.items() if case[key]), None):
            judge.verify(case)
            blas.settle()
        else:
            self._verify(case, inputs.load(case["c"]))

    def check_raw(self, case, dtype, shape):
        """Checks an output file of bare row-major cells."""
        self._verify(case, np.memmap(case["c"], dtype, "r").reshape(shape))

    def tune(self, case):
        """Finds the fastest way from file to file, and returns the seconds of each that it tried."""
        if case["top_k"]:
            return self._settle_on(*joins.variants(case))
        trials = search.Trials(case)
        if case["twins"]:
            trials.fastest(*joins.variants(case))
            dense.explore(trials)
        elif case["is_copy"] or not case["a"].endswith((".npy", ".npz", ".mtx")):
            variants = copies.writers(case) if case["is_copy"] else pagerank.variants() if case["ranks"] else formats.readers(case)
            if not variants:
                return {"not_run": "it has no library for the format"}
            trials.fastest(*variants)
        else:
            (dense if all(case[name].endswith(".npy") for name in "ab") else sparse).explore(trials)
        return self._adopt(trials)

    def evict(self, case):
        """Drops the inputs, which are synced, from the page cache."""
        for name in "a", "b":
            with open(case[name], "rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    def time_files(self, case):
        seconds = search.time_variant(self.variant, case)
        self.check(case)
        return seconds

    def load(self, case):
        a, b = inputs.load(case["a"], mapped=False), np.load(case["b"])
        self.arrays = a, b, np.empty((a.shape[0], b.shape[1]), a.dtype)
        if isinstance(a, np.ndarray):
            return {}
        ways = {f"SciPy on {layout}": a.asformat(layout) for layout in ("csr", "csc", "coo")}
        tried = {name: min(timeit.repeat(lambda: way @ b, number=1, repeat=3)) for name, way in ways.items()}
        best = min(tried, key=tried.get)
        self.arrays = ways[best], *self.arrays[1:]
        return {"variant": best, "tried": tried}

    def time_memory(self, case, least):
        """Doubles a batch of calls until it lasts least seconds, and returns its seconds a call."""
        (a, b, c), calls = self.arrays, 1
        matmul = np.matmul if isinstance(a, np.ndarray) else lambda a, b, out: a @ b
        while True:
            c.fill(np.nan)
            start = time.perf_counter()
            for _ in range(calls):
                c = matmul(a, b, out=c)
            seconds = time.perf_counter() - start
            if seconds >= least:
                self._verify(case, c)
                return seconds / calls
            calls *= 2

    def release(self):
        self.variant, self.arrays, self.bounds = None, None, functools.cache(check.Bounds.load)

    def _adopt(self, trials):
        self.variant = trials.winner()
        self._settle()
        return {"variant": str(self.variant), "tried": {str(v): s for v, s in trials.seconds.items()}}

    def _settle_on(self, variant):
        """Takes the only way that there is, without a trial."""
        self.variant = variant
        return {"variant": str(variant)}

    def _verify(self, case, c):
        with blas.one_thread():
            self.bounds(case["bounds"]).verify(c)
        self._settle()

    def _settle(self):
        blas.settle()


def take_stdout():
    """Returns the file for replies, which libraries that print cannot reach."""
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    return replies


def answer(peer, replies):
    for line in sys.stdin:
        request = json.loads(line)
        try:
            reply = {"value": getattr(peer, request.pop("op"))(**request)}
        except check.WrongResult as wrong:
            reply = {"error": f"wrong result: {wrong}"}
        except Exception as error:
            traceback.print_exc()
            reply = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    answer(Peer(), take_stdout())
