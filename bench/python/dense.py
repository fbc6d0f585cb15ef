"""The ways to multiply two .npy files with NumPy."""

import dataclasses

import numpy as np

import chunks
import inputs


def _access(mapped_input, mapped_output):
    return f"{'mapped' if mapped_input else 'read'} input, {'mapped' if mapped_output else 'written'} output"


@dataclasses.dataclass(frozen=True)
class Whole:
    """One call of matmul."""

    mapped_input: bool
    mapped_output: bool
    threaded = False

    def __str__(self):
        return f"one matmul, {_access(self.mapped_input, self.mapped_output)}"

    def run(self, a, b, c):
        a, b = (inputs.load(path, self.mapped_input) for path in (a, b))
        if self.mapped_output:
            np.matmul(a, b, out=chunks.create(c, a.dtype, (a.shape[0], b.shape[1])))
        else:
            np.save(c, a @ b)


@dataclasses.dataclass(frozen=True)
class Chunked:
    """Chunks along the longest dimension, on BLAS's threads or on a pool of Python's."""

    chunk: int  # The bytes of input and output that one call covers.
    threaded: bool
    mapped_input: bool  # Chunks that are not contiguous in the file are always mapped.
    mapped_output: bool = False

    def __str__(self):
        return f"{chunks.describe(self.chunk, self.threaded)}, {_access(self.mapped_input, self.mapped_output)}"

    def run(self, a, b, path):
        a, b = inputs.load(a), inputs.load(b)
        c = chunks.create(path, a.dtype, (a.shape[0], b.shape[1]))
        add_terms(c, chunks.spread(*self.plan(a, b, c), self.threaded))

    def plan(self, a, b, c):
        """Returns a function of an iterator of chunks, the length to cut, and the length of a chunk.

        The function writes to c, or returns a term of it if the inner dimension is cut.
        """
        (m, k), n = a.shape, b.shape[1]
        rows, inner, cols = slice(0, m), slice(0, k), slice(0, n)

        def by_rows(bands):
            with chunks.Blocks(a, self.mapped_input) as left, chunks.Blocks(c, self.mapped_output) as out:
                for band in bands:
                    out.write(band, cols, np.matmul(left.read(band, inner), small, out=out.room(band, cols)))

        def by_cols(strips):
            with chunks.Blocks(b, self.mapped_input) as right, chunks.Blocks(c, self.mapped_output) as out:
                for strip in strips:
                    out.write(rows, strip, np.matmul(small, right.read(inner, strip), out=out.room(rows, strip)))

        def by_inner(slabs):
            total, term = np.zeros((2, m, n), a.dtype)
            with chunks.Blocks(a, self.mapped_input) as left, chunks.Blocks(b, self.mapped_input) as right:
                for slab in slabs:
                    total += np.matmul(left.read(rows, slab), right.read(slab, cols), out=term)
            return total

        longest = max(m, k, n)
        step = max(1, self.chunk // ((m + k + n - longest) * a.itemsize))
        if longest == m:
            small = np.asarray(b) if self.mapped_input else inputs.load(str(b.filename), mapped=False)
            return by_rows, m, step
        if longest == n:
            small = np.asarray(a) if self.mapped_input else inputs.load(str(a.filename), mapped=False)
            return by_cols, n, step
        return by_inner, k, step


def add_terms(c, terms):
    if terms[0] is not None:
        c[:] = sum(terms)


def sizes_of(case):
    """Returns the bytes of A, B and C."""
    a, b = inputs.load(case["a"]), inputs.load(case["b"])
    return a.nbytes, b.nbytes, a.shape[0] * b.shape[1] * a.itemsize


def explore(trials):
    sizes = sizes_of(trials.case)
    trials.fastest(Whole(False, False), Whole(True, False), Whole(True, True))
    for threaded, chunk in (True, 2 << 20), (False, 8 << 20):
        # Each call packs the smallest matrix again, so a chunk should be no smaller.
        chunk = max(chunk, min(sizes))
        best = trials.fastest(Chunked(chunk, threaded, False), Chunked(chunk, threaded, True))
        if sizes[2] > sum(sizes) / 20:
            best = trials.fastest(best, dataclasses.replace(best, mapped_output=True))
        if trials.promising(best):
            trials.tune_chunk(best, largest=sum(sizes))
