"""Checks a product, with no code of mapmm's.

Let g(n) = nu / (1 - nu), for unit roundoff u. A sum of k products, in any order,
is within g(k) |A||B| of the exact one (Higham, Accuracy and Stability of
Numerical Algorithms, chapter 3). So for random vectors X, a right C has C X
within (g(k) + g(k + 2n)) |A||B||X| of A (B X): the second term, in float64, is
for the check's own three products.

In float32 that bound, summed over a row, can exceed a whole cell. There X is the
identity, and each cell is held to a product in float64.
"""

import dataclasses

import numpy as np
import scipy.sparse as sp

VECTORS = 2
BAND_CELLS = 1 << 18


class WrongResult(Exception):
    pass


def gamma(n, dtype):
    nu = n * float(np.finfo(dtype).eps) / 2
    if nu > 0.01:
        raise ValueError(f"a sum of {n} terms in {np.dtype(dtype)} has no useful rounding bound")
    return nu / (1 - nu)


def _bands(matrix, least=1):
    rows, cols = matrix.shape
    step = rows if sp.issparse(matrix) else max(least, BAND_CELLS // cols)
    return (slice(row, row + step) for row in range(0, rows, step))


@dataclasses.dataclass
class Bounds:
    """The range of each cell of C X, or of C itself if probe has no columns."""

    probe: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, a, b, rng):
        (rows, inner), cols = a.shape, b.shape[1]
        if a.dtype == np.float32:
            probe, right = np.empty((cols, 0)), b.astype(np.float64)
            right_size = abs(right)
        else:
            # No weight is near zero, where it would hide its column.
            probe = rng.uniform(0.5, 1, (cols, VECTORS)) * rng.choice([-1, 1], (cols, VECTORS))
            right, right_size = b @ probe, abs(b) @ abs(probe)
        # The last factor covers the terms of second order, and the bound's own rounding.
        error = (gamma(inner, a.dtype) + gamma(inner + 2 * cols + 2, np.float64)) * 1.001
        # Rounding is monotonic, so a float32 cell within the limits is within the rounded ones.
        low, high = np.empty((2, rows, right.shape[1]), a.dtype)
        for band in _bands(a, least=right.shape[1]):
            left = a[band].astype(np.float64, copy=False)
            centre, slack = left @ right, error * (abs(left) @ right_size)
            low[band], high[band] = centre - slack, centre + slack
        return cls(probe, low, high)

    def save(self, path):
        with open(path, "wb") as file:
            for array in self.probe, self.low, self.high:
                np.save(file, array)

    @classmethod
    def load(cls, path):
        with open(path, "rb") as file:
            return cls(np.load(file), np.load(file), np.load(file))

    def verify(self, c):
        shape = len(self.low), len(self.probe)
        if c.shape != shape or c.dtype != self.low.dtype:
            raise WrongResult(f"it is {c.dtype} {c.shape}, not {self.low.dtype} {shape}")
        if sp.issparse(c):
            c.check_format(full_check=True)
        for band in _bands(c):
            got = c if sp.issparse(c) else c[band]
            if self.probe.size:
                got = got @ self.probe
            within = (self.low[band] <= got) & (got <= self.high[band])
            if not within.all():
                raise WrongResult(f"row {band.start + np.argwhere(~within)[0, 0]} is outside the rounding bound")
