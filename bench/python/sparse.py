"""The ways to multiply a sparse file with SciPy and sparse_dot_mkl."""

import dataclasses
import os

import numpy as np
import scipy.sparse as sp

import blas
import chunks
import inputs


def _load(a, b, layout):
    """The layout is A's, if that is sparse. A dense B is read, unless A's entries meet few of its rows."""
    a = inputs.load(a)
    if not sp.issparse(a):
        return np.asarray(a), inputs.load(b)
    b = inputs.load(b, mapped=a.nnz < a.shape[1])
    return a.asformat(layout), b if sp.issparse(b) else np.asarray(b)


def _rows(a, band):
    """Returns a view of some rows."""
    if not sp.issparse(a):
        return a[band]
    pointers = a.indptr[band.start : band.stop + 1]
    entries = slice(pointers[0], pointers[-1])
    return sp.csr_matrix((a.data[entries], a.indices[entries], pointers - pointers[0]), (len(pointers) - 1, a.shape[1]))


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
                    out.write(band, slice(0, b.shape[1]), np.ascontiguousarray(_rows(a, band) @ b))

        chunks.spread(by_rows, a.shape[0], self.chunk // (b.shape[1] * b.dtype.itemsize), self.threaded)


def explore(trials):
    dense_result = trials.case["c"].endswith(".npy")
    is_csc = trials.case["a"].endswith(".npz") and inputs.load(trials.case["a"]).format == "csc"
    for layout in ["csr", "csc"] if is_csc else ["csr"]:
        if blas.sparse_dot_mkl:
            trials.fastest(Whole(layout, mkl=True))
            if dense_result:
                trials.fastest(Whole(layout, mkl=True, mapped_output=True))
        trials.fastest(Whole(layout))
    if trials.case["a"].endswith(".mtx"):
        trials.fastest(Whole("coo"))
    if dense_result and trials.promising(chunked := trials.fastest(Chunked(2 << 20))):
        trials.tune_chunk(chunked, largest=os.path.getsize(trials.case["c"]))
