"""PageRank on an edge list, as examples/pagerank computes it: the ways to do so with SciPy, and the check."""

import dataclasses
import itertools

import numpy as np
import scipy.sparse as sp

import check
import formats

DAMPING, STEPS, SHOWN = 0.85, 20, 10


def make(case, graph):
    """Writes the edges with no weights, in the order of their sources as SNAP does, and all the right ranks."""
    source, target = graph.nonzero()
    formats.pl.DataFrame({"i": source, "j": target}).write_csv(case["a"], include_header=False, separator="\t")
    n = graph.shape[0]
    degree, x = np.bincount(source, minlength=n), np.full(n, 1 / n)
    for _ in range(STEPS):
        x = DAMPING * (np.bincount(target, (x / np.maximum(1, degree))[source], n) + x[degree == 0].sum() / n) + (1 - DAMPING) / n
    x.tofile(case["bounds"])


def verify(case):
    right, (nodes, ranks) = np.fromfile(case["bounds"]), np.loadtxt(case["c"], ndmin=2).T
    best = np.sort(right)[::-1][:SHOWN]
    if len(set(nodes)) != len(best) or not np.allclose([ranks, right[nodes.astype(int)]], best, rtol=1e-9, atol=0):
        raise check.WrongResult(f"these are not the {SHOWN} highest ranks")


def _polars(path):
    schema = dict.fromkeys("ij", formats.pl.Int32)
    return formats.pl.read_csv(path, has_header=False, schema=schema, separator="\t", quote_char=None).get_columns()


def _pyarrow(path):
    csv = formats.pa.csv
    options = csv.ReadOptions(column_names=["i", "j"], block_size=4 << 20), csv.ParseOptions(delimiter="\t", quote_char=False)
    return csv.read_csv(path, *options, csv.ConvertOptions(column_types=dict.fromkeys("ij", "int32"))).columns


READERS = {"polars": _polars, "pyarrow": _pyarrow}


@dataclasses.dataclass(frozen=True)
class Steps:
    reader: str
    layout: str
    threaded = False

    def __str__(self):
        return f"{self.reader}, SciPy on {self.layout}"

    def run(self, a, b, c):
        source, target = (column.to_numpy() for column in READERS[self.reader](a))
        n = max(source.max(), target.max()) + 1
        shares = 1 / np.bincount(source, minlength=n).clip(1)
        incoming, x = sp.coo_matrix((shares[source], (target, source)), (n, n)).asformat(self.layout), np.full(n, 1 / n)
        for _ in range(STEPS):
            x = incoming @ x
            x *= DAMPING
            x += (1 - x.sum()) / n
        best = np.argpartition(-x, min(SHOWN, n - 1))[:SHOWN]
        best = best[np.argsort(-x[best])]
        np.savetxt(c, np.column_stack([best, x[best]]))


def variants():
    return [Steps(*way) for way in itertools.product(READERS, ("coo", "csr", "csc"))] if hasattr(formats, "pl") else []
