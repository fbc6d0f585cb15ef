"""The ways to read and to write each format with polars, pyarrow, SciPy, NumPy, scikit-learn and zarr-python.

A format is what follows the first dot of a file's name. A reader returns the matrix, or its bands from top to bottom.
"""

import concurrent.futures
import dataclasses
import functools
import gzip
import importlib
import importlib.util
import os

import numpy as np
import scipy.io
import scipy.sparse as sp

import blas

LIBRARIES = {"polars": "polars", "pyarrow": "pyarrow", "scikit-learn": "sklearn", "zarr-python": "zarr"}
# The size of a tensor's last dimension, by which the columns are folded.
DEPTH = 10
# The cells in a Zarr chunk of whole rows, as in mapmm's.
ZARR_CELLS = 1 << 18
READERS, WRITERS = {}, {}

if importlib.util.find_spec("polars"):
    import polars as pl
if importlib.util.find_spec("pyarrow"):
    import pyarrow as pa
    import pyarrow.csv
    import pyarrow.parquet as pq
if importlib.util.find_spec("sklearn"):
    import sklearn.datasets
if importlib.util.find_spec("zarr"):
    import zarr


def versions():
    return [f"{name} {importlib.import_module(module).__version__}" for name, module in LIBRARIES.items() if importlib.util.find_spec(module)]


def format_of(path):
    return os.path.basename(path).split(".", 1)[1]


def _way(table, name, *formats):
    """Enters a function for some formats, unless the library that starts its name is absent."""

    def enter(function):
        library = name.split(",")[0]
        if library not in LIBRARIES or importlib.util.find_spec(LIBRARIES[library]):
            for format in formats:
                table.setdefault(format, {})[name] = function
        return function

    return enter


reader, writer = functools.partial(_way, READERS), functools.partial(_way, WRITERS)
TABLES, LISTS, CELLS = ("csv", "csv.gz", "parquet", "arrow"), ("list.parquet", "list.arrow"), ("ijv", "tns", "edges", "cells.parquet")


def _text_columns(path, cols):
    if format_of(path) in CELLS:
        return dict.fromkeys("ijk" if path.endswith(".tns") else "ij", "int32") | {"v": "float64"}, " "
    return dict.fromkeys(map(str, range(cols)), "float64"), ","


def _scan(path, cols):
    if path.endswith((".parquet", ".arrow")):
        return (pl.scan_parquet if path.endswith(".parquet") else pl.scan_ipc)(path)
    names, separator = _text_columns(path, cols)
    schema = {name: getattr(pl, kind.title()) for name, kind in names.items()}
    return pl.scan_csv(path, has_header=False, schema=schema, separator=separator, quote_char=None)


def _table(path, cols):
    if path.endswith(".parquet"):
        return pq.ParquetFile(path, memory_map=True).read()
    if path.endswith(".arrow"):
        return pa.ipc.open_file(pa.memory_map(path)).read_all()
    names, separator = _text_columns(path, cols)
    options = pa.csv.ReadOptions(column_names=list(names), block_size=4 << 20), pa.csv.ParseOptions(delimiter=separator, quote_char=False)
    return pa.csv.read_csv(path, *options, pa.csv.ConvertOptions(column_types=names))


def _from_cells(path, columns, cols):
    *indices, values = (column.to_numpy() for column in columns)
    i, j, *k = indices if path.endswith(".edges") else (index - 1 for index in indices)
    return sp.coo_matrix((values, (i, j * DEPTH + k[0] if k else j)), (i.max() + 1, cols))


@reader("polars", *TABLES)
def _(path, cols):
    return _scan(path, cols).collect().to_numpy()


@reader("polars, batch by batch", *TABLES)
def _(path, cols):
    return (batch.to_numpy() for batch in _scan(path, cols).collect_batches())


@reader("pyarrow, batch by batch", *TABLES)
def _(path, cols):
    return (np.asarray(batch.to_tensor(row_major=False)) for batch in _table(path, cols).to_batches(4096))


@reader("polars", *LISTS)
def _(path, cols):
    chunks = _scan(path, cols).collect().to_series().get_chunks()
    return (chunk.explode().to_numpy().reshape(-1, cols) for chunk in chunks)


@reader("pyarrow", *LISTS)
def _(path, cols):
    return (chunk.flatten().to_numpy().reshape(-1, cols) for chunk in _table(path, cols)[0].chunks)


@reader("polars, SciPy on coo", *CELLS)
def _(path, cols):
    return _from_cells(path, _scan(path, cols).collect().get_columns(), cols)


@reader("pyarrow, SciPy on coo", *CELLS)
def _(path, cols):
    return _from_cells(path, _table(path, cols).columns, cols)


@reader("scikit-learn", "libsvm")
def _(path, cols):
    return sklearn.datasets.load_svmlight_file(path, n_features=cols, zero_based=False)[0]


@reader("zarr-python", "zarr", "rows.zarr")
def _(path, cols):
    return zarr.open_array(path, mode="r")[...]


@reader("zarr-python, band by band", "zarr", "rows.zarr")
def _(path, cols):
    array = zarr.open_array(path, mode="r")
    with concurrent.futures.ThreadPoolExecutor(blas.THREADS) as pool:
        yield from pool.map(array.get_block_selection, range(array.cdata_shape[0]))


def _to_cells(path, matrix):
    cells, base = matrix.tocoo(copy=False), not path.endswith(".edges")
    indices = (cells.row, *divmod(cells.col, DEPTH)) if path.endswith(".tns") else (cells.row, cells.col)
    return {name: index + base for name, index in zip("ijk", indices)} | {"v": cells.data}


def _frame(path, matrix):
    if sp.issparse(matrix):
        return pl.DataFrame(_to_cells(path, matrix))
    return pl.DataFrame({"values": matrix}) if format_of(path) in LISTS else pl.from_numpy(matrix)


def _to_table(path, matrix):
    if sp.issparse(matrix):
        return pa.table(_to_cells(path, matrix))
    if format_of(path) in LISTS:
        return pa.table({"values": pa.ListArray.from_arrays(np.arange(len(matrix) + 1) * matrix.shape[1], matrix.ravel())})
    return pa.table({f"c{j}": column for j, column in enumerate(np.ascontiguousarray(matrix.T))})


@writer("polars", "csv", "ijv")
def _write_text(path, matrix):
    _frame(path, matrix).write_csv(path, include_header=False, separator=_text_columns(path, 0)[1])


@writer("polars, gzip level 1", "csv.gz")
def _(path, matrix):
    _frame(path, matrix).write_csv(path, include_header=False, compression="gzip", compression_level=1)


@writer("polars, not compressed", "parquet", "list.parquet", "cells.parquet")
def _(path, matrix):
    _frame(path, matrix).write_parquet(path, compression="uncompressed", statistics=False)


@writer("pyarrow, not compressed", "parquet", "list.parquet", "cells.parquet")
def _(path, matrix):
    pq.write_table(_to_table(path, matrix), path, compression="none", use_dictionary=False, write_statistics=False)


@writer("zarr-python, not compressed", "zarr")
def _write_zarr(path, matrix, chunks="auto"):
    zarr.create_array(path, data=matrix, chunks=chunks, compressors=None, config={"write_empty_chunks": True})


@writer("zarr-python, not compressed, whole rows", "zarr")
def _write_zarr_rows(path, matrix):
    _write_zarr(path, matrix, (max(1, ZARR_CELLS // matrix.shape[1]), matrix.shape[1]))


writer("NumPy", "npy")(np.save)
writer("SciPy", "npz")(functools.partial(sp.save_npz, compressed=False))
writer("SciPy", "mtx")(functools.partial(scipy.io.mmwrite, symmetry="general"))


def save(path, matrix):
    """Writes an input as people do, with each library's defaults."""
    format = format_of(path)
    if format in ("csv", "csv.gz"):
        with (gzip.open(path, "wb", 4) if format == "csv.gz" else open(path, "wb")) as file:
            np.savetxt(file, matrix, "%.17g", ",")
    elif format.endswith("parquet"):
        pq.write_table(_to_table(path, matrix), path)
    elif format.endswith("arrow"):
        table, options = _to_table(path, matrix), pa.ipc.IpcWriteOptions(compression="lz4" if format in LISTS else None)
        with pa.ipc.new_file(path, table.schema, options=options) as file:
            file.write_table(table, max_chunksize=1 << 16)
    elif format == "zarr":
        zarr.create_array(path, data=matrix)
    elif format == "rows.zarr":
        _write_zarr_rows(path, matrix)
    elif format == "libsvm":
        sklearn.datasets.dump_svmlight_file(matrix, np.zeros(matrix.shape[0]), path, zero_based=False)
    else:
        _write_text(path, matrix)


def load(path, cols):
    """Returns the matrix in a file of any format that has a reader."""
    matrix = next(iter(READERS[format_of(path)].values()))(path, cols)
    return matrix if hasattr(matrix, "shape") else np.concatenate(list(matrix))


@dataclasses.dataclass(frozen=True)
class Read:
    """One of READERS, and then a product."""

    name: str
    threaded = False

    def __str__(self):
        return self.name

    def run(self, a, b, c):
        b = np.load(b)
        a = READERS[format_of(a)][self.name](a, len(b))
        np.save(c, a @ b if hasattr(a, "shape") else np.concatenate([band @ b for band in a]))


@dataclasses.dataclass(frozen=True)
class Expression:
    """A product with a vector that polars computes while it reads."""

    threaded = False

    def __str__(self):
        return "polars, one streaming expression"

    def run(self, a, b, c):
        weights = np.load(b)[:, 0]
        terms = (pl.nth(j) * weight for j, weight in enumerate(weights))
        np.save(c, _scan(a, len(weights)).select(pl.sum_horizontal(terms)).collect(engine="streaming").to_numpy())


def readers(case):
    format = format_of(case["a"])
    variants = [Read(name) for name in READERS.get(format, ())]
    if format in TABLES and Read("polars") in variants and np.load(case["b"], mmap_mode="r").shape[1] == 1:
        variants.append(Expression())
    return variants
