"""A dense product on the workers of a cluster framework. No matrix but a partial sum passes through it."""

import dataclasses
import functools
import typing

import numpy as np

import chunks
import dense
import inputs

WORKERS = 2


def task(chunking, paths, tasks, index):
    """Runs on a worker, which reads and writes its own range of the files."""
    a, b, c = inputs.load(paths[0]), inputs.load(paths[1]), np.load(paths[2], mmap_mode="r+")
    work, length, step = chunking.plan(a, b, c)
    start, stop = length * index // tasks, length * (index + 1) // tasks
    return work(slice(at, min(at + step, stop)) for at in range(start, stop, step))


@dataclasses.dataclass(frozen=True)
class Tasks:
    """Equal ranges of the longest dimension, each taken a chunk at a time."""

    map: typing.Callable  # Takes a function and a count, and returns the function of each index, from the workers.
    chunk: int
    mapped_input: bool
    mapped_output: bool = False
    tasks: int = WORKERS
    threaded = False

    def __str__(self):
        return f"{self.tasks} tasks, {self._chunking()}"

    def run(self, *paths):
        a, b = inputs.load(paths[0]), inputs.load(paths[1])
        c = chunks.create(paths[2], a.dtype, (a.shape[0], b.shape[1]))
        dense.add_terms(c, self.map(functools.partial(task, self._chunking(), paths, self.tasks), self.tasks))

    def _chunking(self):
        return dense.Chunked(self.chunk, False, self.mapped_input, self.mapped_output)


def explore(trials, map_on_workers):
    sizes = dense.sizes_of(trials.case)
    chunk = max(2 << 20, min(sizes))
    best = trials.fastest(Tasks(map_on_workers, chunk, False), Tasks(map_on_workers, chunk, True))
    if sizes[2] > sum(sizes) / 20:
        best = trials.fastest(best, dataclasses.replace(best, mapped_output=True))
    best = trials.tune_chunk(best, largest=sum(sizes))
    # More tasks even out the workers' loads, at the price of scheduling them.
    trials.fastest(dataclasses.replace(best, tasks=4 * WORKERS))
