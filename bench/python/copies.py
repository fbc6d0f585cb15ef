"""The ways to copy a .npy or .npz file into another format, and the check of such a copy."""

import dataclasses

import numpy as np
import scipy.sparse as sp

import check
import formats
import inputs


@dataclasses.dataclass(frozen=True)
class Write:
    """One of formats.WRITERS."""

    name: str
    mapped_input: bool
    threaded = False

    def __str__(self):
        return self.name + (", mapped input" if self.mapped_input else "")

    def run(self, a, _, c):
        formats.WRITERS[formats.format_of(c)][self.name](c, np.load(a) if a.endswith(".npy") and not self.mapped_input else inputs.load(a))


def writers(case):
    ways = (False, True) if case["a"].endswith(".npy") else (False,)
    return [Write(name, mapped) for name in formats.WRITERS.get(formats.format_of(case["c"]), ()) for mapped in ways]


def verify(case):
    a, path = inputs.load(case["a"]), case["c"]
    c = inputs.load(path) if path.endswith((".npy", ".npz", ".mtx")) else formats.load(path, a.shape[1])
    if sp.issparse(a):
        c = sp.csr_matrix(c)
        # Cells do not show empty rows at the end.
        c.resize((max(len(a.indptr) - 1, c.shape[0]), c.shape[1]))
    if c.shape != a.shape or c.dtype != a.dtype:
        raise check.WrongResult(f"it is {c.dtype} {c.shape}, not {a.dtype} {a.shape}")
    if (a != c).nnz if sp.issparse(a) else not np.array_equal(a, c):
        raise check.WrongResult("the copy differs from the original")
