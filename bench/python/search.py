"""The search for a peer's fastest variant: a hashable value with run(a, b, c) on paths."""

import contextlib
import dataclasses
import os
import shutil
import time

import blas
import inputs

# A variant this many times slower than the best gets no further tuning or second try.
HOPELESS = 1.3
CHUNK_STEP = 4
SMALLEST_CHUNK = 64 << 10


def time_variant(variant, case):
    with contextlib.suppress(FileNotFoundError):
        (shutil.rmtree if os.path.isdir(case["c"]) else os.remove)(case["c"])
    start = time.perf_counter()
    variant.run(case["a"], case["b"], case["c"])
    inputs.sync(case["c"])
    return time.perf_counter() - start


class Trials:
    def __init__(self, case):
        self.case, self.seconds = case, {}

    def fastest(self, *variants):
        """Returns the fastest of the variants, and times those that are new."""
        for variant in variants:
            if variant not in self.seconds:
                self.seconds[variant] = self._time(variant)
        return min(variants, key=self.seconds.get)

    def promising(self, variant):
        return self.seconds[variant] <= HOPELESS * min(self.seconds.values())

    def tune_chunk(self, variant, largest):
        """Changes the variant's chunk size for as long as that makes it faster."""
        start = self.fastest(variant)
        for step in CHUNK_STEP, 1 / CHUNK_STEP:
            while SMALLEST_CHUNK <= (chunk := int(variant.chunk * step)) <= largest:
                if self.fastest(variant, other := dataclasses.replace(variant, chunk=chunk)) == variant:
                    break
                variant = other
            if variant != start:
                break
        return variant

    def winner(self):
        """Gives the two leaders a second run, as one run is noisy."""
        leaders = list(filter(self.promising, sorted(self.seconds, key=self.seconds.get)[:2]))
        if len(leaders) > 1:
            for variant in leaders:
                self.seconds[variant] = min(self.seconds[variant], self._time(variant))
        return self.fastest(*leaders)

    def _time(self, variant):
        if variant.threaded:
            blas.settle()
        return time_variant(variant, self.case)
