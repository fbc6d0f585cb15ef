"""Reads and writes a .npy file a block at a time, from any number of threads."""

import contextlib

import numpy as np

import blas


def spread(work, length, step, threaded):
    """Cuts range(length) into slices, and calls work on an iterator of them, once or on each core."""
    step = max(1, min(step, -(-length // blas.THREADS) if threaded else length))
    slices = iter([slice(start, min(start + step, length)) for start in range(0, length, step)])
    return blas.on_threads(lambda: work(slices)) if threaded else [work(slices)]


def describe(chunk, threaded):
    size = f"{chunk / 2**20:.3g} MiB" if chunk >= 2**20 else f"{chunk >> 10} KiB"
    return f"{size} chunks" + (" on a thread pool" if threaded else "")


def create(path, dtype, shape):
    return np.lib.format.open_memmap(path, "w+", dtype, shape)


class Blocks(contextlib.AbstractContextManager):
    """One thread's access to a mapped array: through the mapping, or by a buffer that stays in cache."""

    def __init__(self, mapping, mapped):
        self.cells, self.offset, self.mapped = np.asarray(mapping), mapping.offset, mapped
        self.file = open(mapping.filename, "rb" if mapping.mode == "r" else "rb+")
        self.buffer = np.empty(0, mapping.dtype)

    def __exit__(self, *_):
        self.file.close()

    def read(self, rows, cols):
        block = self.cells[rows, cols]
        # A call for each row of a strided block would cost more than its page faults.
        if self.mapped or not (block.flags.c_contiguous and self.cells.flags.c_contiguous):
            return block
        block = self.room(rows, cols)
        self._seek(rows.start, cols.start)
        self.file.readinto(block)
        return block

    def room(self, rows, cols):
        """Returns where to compute a block before it is given to write."""
        block = self.cells[rows, cols]
        if self.mapped:
            return block
        if self.buffer.size < block.size:
            self.buffer = np.empty(block.size, block.dtype)
        return self.buffer[: block.size].reshape(block.shape)

    def write(self, rows, cols, block):
        if self.mapped:
            return
        for i, run in enumerate([block] if block.shape[1] == self.cells.shape[1] else block):
            self._seek(rows.start + i, cols.start)
            self.file.write(run)

    def _seek(self, row, col):
        self.file.seek(self.offset + (row * self.cells.shape[1] + col) * self.cells.itemsize)
