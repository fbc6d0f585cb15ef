"""Random operands, in files that NumPy and SciPy write themselves."""

import os
import warnings

import numpy as np
import scipy.io
import scipy.sparse as sp

import formats

# Either of mmread's result types will do, and older versions cannot be told which.
warnings.filterwarnings("ignore", message="(?s).*spmatrix")


def make(workload, rng):
    rows, inner, cols, dtype = (workload[key] for key in ("rows", "inner", "cols", "type"))
    a = _operand(workload["a"], (rows, inner), dtype, rng)
    return a, a.T if workload.get("twins") else _operand(workload["b"], (inner, cols), dtype, rng)


def _operand(spec, shape, dtype, rng):
    if "entries" not in spec:
        return _values(shape, dtype, rng)
    rows, cols = shape
    weights = 1 + rng.pareto(1.5, rows) if spec.get("skewed") else np.ones(rows)
    lengths = _row_lengths(min(spec["entries"], rows * cols // 2), weights, cols, rng)
    pointers = np.concatenate(([0], np.cumsum(lengths)))
    # Sorted draws from a narrowed range are distinct once each is moved right by its place in the row.
    draws = rng.integers(0, np.repeat(cols - lengths + 1, lengths))
    index = np.int32 if max(len(draws), rows, cols) < 2**31 else np.int64
    values = _values(len(draws), dtype, rng)
    matrix = sp.csr_matrix((values, draws.astype(index), pointers.astype(index)), shape)
    matrix.sort_indices()
    matrix.indices += (np.arange(len(draws)) - np.repeat(pointers[:-1], lengths)).astype(index)
    matrix = sp.csr_matrix((matrix.data, matrix.indices, matrix.indptr), shape)
    if spec["format"] in ("npz", "mtx"):
        return matrix
    # The other formats have no shape but that of their largest indices.
    return matrix + sp.csr_matrix(([1.0], ([rows - 1], [cols - 1])), shape, dtype)


def _values(shape, dtype, rng):
    values = rng.random(shape, dtype)
    values -= 0.5
    return values


def _row_lengths(entries, weights, longest, rng):
    lengths = np.zeros(len(weights), np.int64)
    while left := entries - lengths.sum():
        weights = weights * (lengths < longest)
        lengths = np.minimum(lengths + rng.multinomial(left, weights / weights.sum()), longest)
    return lengths


def _turned(path, matrix):
    """A file whose name ends in -t holds the transpose."""
    return matrix.T if os.path.splitext(path)[0].endswith("-t") else matrix


def store(path, matrix, spec, rng):
    """Saves an operand by rows, or else as its spec says."""
    matrix, by_columns = _turned(path, matrix), spec.get("stored") == "by columns"
    if sp.issparse(matrix):
        save(path, matrix.asformat("csc" if by_columns else "csr"), rng)
    else:
        save(path, np.asarray(matrix, order="F" if by_columns else "C"), rng)


def save(path, matrix, rng):
    if path.endswith(".npy"):
        np.save(path, matrix)
    elif path.endswith(".npz"):
        sp.save_npz(path, matrix, compressed=False)
    elif path.endswith(".bin"):
        np.save(path + ".npy", matrix)  # The suite has the driver convert it.
    elif not path.endswith(".mtx"):
        formats.save(path, matrix)
    else:
        cells, order = matrix.tocoo(), rng.permutation(matrix.nnz)
        shuffled = sp.coo_matrix((cells.data[order], (cells.row[order], cells.col[order])), cells.shape)
        scipy.io.mmwrite(path, shuffled, precision=17, symmetry="general")


def load(path, mapped=True):
    if path.endswith(".npy"):
        return _turned(path, np.load(path, mmap_mode="r" if mapped else None))
    return _turned(path, sp.load_npz(path)) if path.endswith(".npz") else scipy.io.mmread(path)


def sync(path):
    if os.path.isdir(path):
        for entry in os.scandir(path):
            sync(entry.path)
        return
    with open(path, "rb+") as file:
        os.fsync(file.fileno())


def flops(a, b):
    if sp.issparse(b) and not sp.issparse(a):
        return 2 * len(a) * int(b.nnz)
    if sp.issparse(b):
        return 2 * int(np.diff(b.tocsr().indptr)[a.indices].sum(dtype=np.int64))
    return 2 * int(a.nnz if sp.issparse(a) else a.size) * b.shape[1]
