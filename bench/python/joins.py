"""Products of a matrix with its own transpose: the ways to make them, and the check of a top-k."""

import dataclasses

import numpy as np
import scipy.sparse as sp

import check
import chunks
import inputs

SAMPLED_ROWS = 200


def save(path, columns, values, cols):
    """Writes the same number of matches for each row."""
    rows, k = columns.shape
    inputs.save(path, sp.csr_matrix((values.ravel(), columns.ravel(), np.arange(rows + 1) * k), (rows, cols)), rng=None)


@dataclasses.dataclass(frozen=True)
class Gram:
    """NumPy calls syrk if both operands are one buffer."""

    mapped: bool
    threaded = False

    def __str__(self):
        return f"X.T @ X, {'mapped' if self.mapped else 'read'} input"

    def run(self, a, b, c):
        x = inputs.load(b, self.mapped)
        np.save(c, x.T @ x)


@dataclasses.dataclass(frozen=True)
class Bands:
    """Bands of the product on a thread pool, each cut by argpartition."""

    k: int
    rows: int
    threaded = True

    def __str__(self):
        return f"argpartition on bands of {self.rows} rows on a thread pool"

    def run(self, a, b, c):
        x = inputs.load(a, mapped=False)
        turned = x.T.tocsr() if sp.issparse(x) else x.T
        columns, values = np.zeros((x.shape[0], self.k), np.int64), np.zeros((x.shape[0], self.k), x.dtype)

        def dense(band):
            product = x[band] @ turned
            columns[band] = np.argpartition(product, -self.k, axis=1)[:, -self.k :]
            values[band] = np.take_along_axis(product, columns[band], axis=1)

        def sparse(band):
            product = x[band] @ turned
            for row, start, stop in zip(range(band.start, band.stop), product.indptr, product.indptr[1:]):
                if k := min(self.k, stop - start):
                    best = start + np.argpartition(product.data[start:stop], -k)[-k:]
                    columns[row, :k], values[row, :k] = product.indices[best], product.data[best]

        cut = sparse if sp.issparse(x) else dense
        chunks.spread(lambda bands: [cut(band) for band in bands], x.shape[0], self.rows, self.threaded)
        save(c, columns, values, x.shape[0])


def variants(case):
    return [Bands(case["top_k"], 512)] if case["top_k"] else [Gram(True), Gram(False)]


def verify(case):
    """Holds some rows of a top-k to a product in float64. A value may be off by the rounding bound, and so may its rank."""
    x, got, k = inputs.load(case["a"], mapped=False), sp.load_npz(case["c"]).tocsr(), case["top_k"]
    got.eliminate_zeros()
    if got.shape != (x.shape[0],) * 2 or got.dtype != x.dtype:
        raise check.WrongResult(f"it is {got.dtype} {got.shape}")
    rows = np.random.default_rng().choice(x.shape[0], min(SAMPLED_ROWS, x.shape[0]), replace=False)
    wide = x.astype(np.float64)
    exact, size = wide[rows] @ wide.T, abs(wide[rows]) @ abs(wide).T
    if sp.issparse(x):
        exact, size = exact.toarray(), size.toarray()
    slack = 1.001 * size * (check.gamma(x.shape[1], x.dtype) + check.gamma(x.shape[1], np.float64))
    for row, values, errors, present in zip(rows, exact, slack, size > 0):
        kept = got[[row]]
        rest = present.copy()
        rest[kept.indices] = False
        if (
            not len(set(kept.indices)) == kept.nnz == min(k, present.sum())
            or (abs(kept.data - values[kept.indices]) > errors[kept.indices]).any()
            or (rest.any() and (values - errors)[rest].max() > kept.data.min())
        ):
            raise check.WrongResult(f"row {row} is not the top {k}")
