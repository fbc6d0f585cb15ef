"""Tests of the scripts in ../python, run by TestPythonScripts."""

import dataclasses
import itertools
import os
import pickle
import re
import shutil
import tempfile
import unittest

import numpy as np
import scipy.sparse as sp

import blas
import check
import dense
import inputs
import pagerank
import remote
import search
import sparse

NPY = {"format": "npy"}


def operands(rows, inner, cols, dtype="float64", a=NPY, b=NPY):
    workload = {"rows": rows, "inner": inner, "cols": cols, "type": dtype, "a": a, "b": b}
    return inputs.make(workload, np.random.default_rng(1))


def bounds(a, b):
    return check.Bounds.of(a, b, np.random.default_rng(2))


class Check(unittest.TestCase):
    def rejects(self, limits, c, why):
        with self.assertRaisesRegex(check.WrongResult, why):
            limits.verify(c)

    def test_wrong_ranks(self):
        graph, _ = operands(200, 200, 1, a={"format": "edges", "entries": 2000})
        with tempfile.TemporaryDirectory() as folder:
            case = {name: os.path.join(folder, name) for name in ("a", "c", "bounds")}
            pagerank.make(case, graph)
            pagerank.variants()[0].run(case["a"], None, case["c"])
            pagerank.verify(case)
            right = np.loadtxt(case["c"])
            for wrong in right * [1, 1 + 1e-8], (right + [1, 0]) % 200, right[:-1]:
                np.savetxt(case["c"], wrong)
                self.assertRaises(check.WrongResult, pagerank.verify, case)

    def test_one_wrong_cell(self):
        # The longest rows and sums of the suite, where the bounds are widest. A typical cell is above 1.
        for shape, dtype, error in [
            ((70, 4000, 4000), "float32", 0.1),
            ((70, 4000, 4000), "float64", 1e-5),
            ((3, 400_000, 16), "float64", 1e-3),
            ((300, 1000, 1), "float64", 1e-9),
        ]:
            a, b = operands(*shape, dtype)
            limits, c = bounds(a, b), a @ b
            limits.verify(c)
            for (i, j), change in itertools.product([(0, 0), (shape[0] - 1, shape[2] - 1)], [error, -error, np.nan]):
                with self.subTest(shape=shape, dtype=dtype, cell=(i, j), change=change):
                    wrong = c.copy()
                    wrong[i, j] += change
                    self.rejects(limits, wrong, f"row {i} ")

    def test_any_order_of_additions(self):
        for dtype in "float32", "float64":
            a, b = operands(9, 3000, 7, dtype)
            bounds(a, b).verify(sum(np.outer(a[:, k], b[k]) for k in reversed(range(3000))))

    def test_wrong_precision_shape_and_order(self):
        a, b = operands(40, 50, 30)
        limits, c = bounds(a, b), a @ b
        self.rejects(limits, c.astype(np.float32), "it is float32")
        self.rejects(limits, c.astype(np.float32).astype(np.float64), "row 0 ")
        self.rejects(limits, c[:-1], r"\(39, 30\)")
        self.rejects(limits, c[:, ::-1], "row 0 ")

    def test_sparse_result(self):
        spec = {"format": "npz", "entries": 300}
        a, b = operands(200, 100, 150, a=spec, b=spec)
        limits, c = bounds(a, b), a @ b
        limits.verify(c)
        missing = c.copy()
        missing.data[-1] = 0
        self.rejects(limits, missing, "row ")
        empty = int(np.flatnonzero(np.diff(a.indptr) == 0)[0])
        self.rejects(limits, c + sp.csr_matrix(([1e-30], ([empty], [5])), c.shape), f"row {empty} ")


class Files(unittest.TestCase):
    def case(self, a, b, a_format="npy"):
        folder = tempfile.mkdtemp()
        self.addCleanup(shutil.rmtree, folder)
        result = "npz" if sp.issparse(b) else "npy"
        case = {name: os.path.join(folder, f"{name}.{end}") for name, end in zip("abc", (a_format, result, result))}
        inputs.save(case["a"], a, np.random.default_rng(3))
        inputs.save(case["b"], b, None)
        return case

    def assert_right(self, variants, a, b, a_format="npy"):
        case, limits = self.case(a, b, a_format), bounds(a, b)
        for variant in variants:
            with self.subTest(variant=str(variant), a=a.shape, b=b.shape):
                search.time_variant(variant, case)
                limits.verify(inputs.load(case["c"]))

    def test_dense_variants(self):
        both = False, True
        variants = [dense.Whole(*flags) for flags in itertools.product(both, both)]
        variants += [dense.Chunked(*flags) for flags in itertools.product((3000, 1 << 20), both, both, both)]
        for shape in (101, 13, 7), (7, 101, 13), (13, 7, 101):
            self.assert_right(variants, *operands(*shape))

    def test_remote_variants(self):
        def elsewhere(task, count):
            return [pickle.loads(pickle.dumps(task))(index) for index in reversed(range(count))]

        both = False, True
        variants = [remote.Tasks(elsewhere, *flags) for flags in itertools.product((3000, 1 << 20), both, both, (2, 8))]
        for shape in (101, 13, 7), (7, 101, 13), (13, 7, 101), (3, 2, 1):
            self.assert_right(variants, *operands(*shape))

    def test_sparse_variants(self):
        spec = {"format": "npz", "entries": 900, "skewed": True}
        whole = [sparse.Whole("csr"), sparse.Whole("coo")]
        to_dense = [sparse.Chunked(1000)]
        if blas.sparse_dot_mkl:
            whole.append(sparse.Whole("csr", mkl=True))
            to_dense.append(sparse.Whole("csr", mkl=True, mapped_output=True))
        for a_format in "npz", "mtx":
            self.assert_right(whole + to_dense, *operands(211, 53, 5, a=spec), a_format)
        self.assert_right(whole, *operands(211, 53, 61, a=spec, b=spec), "npz")

    def test_skewed_operand(self):
        a, _ = operands(3000, 400, 1, a={"format": "npz", "entries": 30_000, "skewed": True})
        a.check_format(full_check=True)
        self.assertEqual(30_000, np.count_nonzero(a.toarray()))
        self.assertGreater(np.diff(a.indptr).max(), 200)

    def test_mtx_is_shuffled_with_17_digits(self):
        with open(self.case(*operands(50, 40, 1, a={"format": "mtx", "entries": 200}), "mtx")["a"]) as file:
            cells = [line.split() for line in file][-200:]
        rows = [int(cell[0]) for cell in cells]
        self.assertNotEqual(rows, sorted(rows))
        self.assertEqual({17}, {len(re.sub(r"[eE].*|\D", "", cell[2])) for cell in cells})


class Search(unittest.TestCase):
    def test_finds_the_best_chunk(self):
        start = dense.Chunked(4 << 20, False, False)
        for best in 256 << 10, 4 << 20, 64 << 20:
            trials = search.Trials(None)
            trials._time = lambda variant: 1 + abs(np.log(variant.chunk / best))
            trials.tune_chunk(start, largest=1 << 30)
            self.assertEqual(dataclasses.replace(start, chunk=best), trials.winner())
