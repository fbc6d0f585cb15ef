"""A peer that joins with faiss's exact search."""

import dataclasses

import faiss

import blas
import inputs
import joins
import serve


@dataclasses.dataclass(frozen=True)
class Faiss:
    k: int
    threaded = False

    def __str__(self):
        return "faiss.knn, inner product"

    def run(self, a, b, c):
        x = inputs.load(a, mapped=False)
        values, columns = faiss.knn(x, x, self.k, faiss.METRIC_INNER_PRODUCT)
        joins.save(c, columns, values, len(x))


class Peer(serve.Peer):
    def describe(self):
        versions = f"{blas.describe()['versions']}, faiss {faiss.__version__}"
        return {"blas": "", "versions": versions}

    def tune(self, case):
        return self._settle_on(Faiss(case["top_k"]))


if __name__ == "__main__":
    serve.answer(Peer(), serve.take_stdout())
