"""The ways to multiply a sparse file with SciPy and sparse_dot_mkl."""

import dataclasses
import os

import numpy as np
import scipy.sparse as sp

import blas
import chunks
import inputs


def _load(a, b, layout):
    return inputs.load(a).asformat(layout), np.load(b) if b.endswith(".npy") else inputs.load(b)


@dataclasses.dataclass(frozen=True)
class Whole:
    """One product."""

    layout: str
    mkl: bool = False
    mapped_output: bool = False  # Only MKL takes out=.
    threaded = False

    def __str__(self):
        library = "sparse_dot_mkl" if self.mkl else "SciPy"
        return f"{library} on {self.layout}" + (", mapped output" if self.mapped_output else "")

    def run(self, a, b, path):
        a, b = _load(a, b, self.layout)
        if self.mapped_output:
            out = chunks.create(path, a.dtype, (a.shape[0], b.shape[1]))
            blas.sparse_dot_mkl.dot_product_mkl(a, b, out=np.asarray(out), out_scalar=0.0)
        else:
            inputs.save(path, blas.sparse_dot_mkl.dot_product_mkl(a, b) if self.mkl else a @ b, rng=None)


@dataclasses.dataclass(frozen=True)
class Chunked:
    """Bands of a dense result on a thread pool, as SciPy's own loops use one core."""

    chunk: int  # The bytes of output that one call covers.
    threaded = True

    def __str__(self):
        return f"SciPy on csr, {chunks.describe(self.chunk, self.threaded)}"

    def run(self, a, b, path):
        a, b = _load(a, b, "csr")
        c = chunks.create(path, a.dtype, (a.shape[0], b.shape[1]))

        def by_rows(bands):
            with chunks.Blocks(c, mapped=False) as out:
                for band in bands:
                    pointers = a.indptr[band.start : band.stop + 1]
                    entries = slice(pointers[0], pointers[-1])
                    arrays = a.data[entries], a.indices[entries], pointers - pointers[0]
                    out.write(band, slice(0, b.shape[1]), sp.csr_matrix(arrays, (len(pointers) - 1, a.shape[1])) @ b)

        chunks.spread(by_rows, a.shape[0], self.chunk // (b.shape[1] * b.itemsize), self.threaded)


def explore(trials):
    dense_result = trials.case["c"].endswith(".npy")
    if blas.sparse_dot_mkl:
        trials.fastest(Whole("csr", mkl=True))
        if dense_result:
            trials.fastest(Whole("csr", mkl=True, mapped_output=True))
    trials.fastest(Whole("csr"))
    if trials.case["a"].endswith(".mtx"):
        trials.fastest(Whole("coo"))
    if dense_result and trials.promising(chunked := trials.fastest(Chunked(2 << 20))):
        trials.tune_chunk(chunked, largest=os.path.getsize(trials.case["c"]))
