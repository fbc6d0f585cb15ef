"""The numerical libraries of this interpreter, and their threads."""

import contextlib
import os
import platform
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import scipy

try:
    import sparse_dot_mkl
except ImportError:
    sparse_dot_mkl = None

try:
    from threadpoolctl import ThreadpoolController

    _controller = ThreadpoolController().select(user_api="blas")
except ImportError:
    _controller = None

THREADS = int(os.environ.get("OMP_NUM_THREADS") or os.cpu_count())
_pool = ThreadPoolExecutor(THREADS)


def describe():
    """Names the BLAS that is loaded, the kernel that it picked, and all versions."""
    parts = [f"Python {platform.python_version()}", f"NumPy {np.__version__}", f"SciPy {scipy.__version__}"]
    if sparse_dot_mkl:
        parts.append(f"sparse_dot_mkl {sparse_dot_mkl.__version__}")
    libraries = _controller.info() if _controller else []
    if not libraries:
        return {"blas": "", "versions": ", ".join(parts + ["a BLAS that threadpoolctl did not identify"])}
    library = libraries[0]
    name, kernel = library["internal_api"], library.get("architecture", "unknown")
    if name == "mkl" and sparse_dot_mkl:
        kernel = sparse_dot_mkl.mkl_get_version()[5]
    parts.append(f'{name} {library["version"]} on {library["num_threads"]} threads, kernel "{kernel}"')
    return {"blas": name, "versions": ", ".join(parts)}


def one_thread():
    return _controller.limit(limits=1) if _controller else contextlib.nullcontext()


def on_threads(work):
    """Calls work once on each core, with BLAS held to one thread, and returns the results."""
    with one_thread():
        return [call.result() for call in [_pool.submit(work) for _ in range(THREADS)]]


def settle():
    """Waits for BLAS's threads to stop spinning, as they would slow whatever is timed next."""
    window = 0.012  # Longer than a clock tick, at which other threads' time is counted.
    for _ in range(400):
        before = time.process_time()
        time.sleep(window)
        if time.process_time() - before < window / 10:
            return
    raise RuntimeError("the BLAS threads never stop spinning: unset OMP_WAIT_POLICY and KMP_BLOCKTIME")
