// Bench times mapmm beside its peers, checks every timed result, and prints
// tables in Markdown. From the project's root:
//
//	go run ./bench                                   # everything
//	go run ./bench --quick                           # a tenth of the size, two rounds
//	go run ./bench --run file/tall --peers openblas  # one workload against one peer
//	go run ./bench --run ^file/ --data /var/tmp      # on a real disk
//	go run ./bench --json r.json --chart r.svg       # keep the report, and draw it
//	go run ./bench --from r.json --chart r.svg       # draw a kept report
//
// It builds our programs, and installs the Python peers from conda-forge with
// micromamba into the user's cache folder. A peer that cannot be had shows as
// "not run". The exit status is 1 if any run failed or gave a wrong result.
//
// # Sections
//
//	file/NAME          the driver against NumPy and SciPy, from file to file
//	odd/NAME           the same at a tenth of the size, on odd shapes drawn from the seed
//	sweep/NAME         the same on extreme shapes and densities, transposes, Fortran order and CSC
//	read/FORMAT/SIZE   each reader, in a product with a vector, on a large file and a tenth of it
//	write/FORMAT/SIZE  each writer, in a copy of a .npy or .npz file
//	memory/float64/N   the library against np.matmul and gonum, on N × N squares
//	memory/float32/N   the same in float32, for which gonum has no Mul
//	memory/thin/NAME   the same on the thin dense workloads
//	tiny/10            a 10 × 10 job through the command line
//	cluster/NAME       two worker daemons against a local run, Dask and Spark, on the dense workloads
//	s3/LINK/NAME       the driver reading from minio (on PATH, or $MAPMM_TEST_MINIO) against a parallel download
//	spark/NAME         mapmm on Spark against PySpark and NumPy, on the same workloads
//	jobs/NAME          top-k joins and Gram matrices, against NumPy, SciPy and faiss
//	pagerank/NAME/job  examples/pagerank against SciPy, for which polars or pyarrow reads the edges
//	pagerank/NAME/step one product by a kept graph, through the library, against SciPy on its best layout
//	self/threads/NAME  the driver on two threads against one
//	self/growth/NAME   the driver at a tenth of the size against ten times that
//	self/cap/NAME      the driver with a cap of a tenth of the input against the default cap
//	self/disk/tall     the same out of core: on --disk, with the inputs dropped from the cache
//	large/NAME         as odd/NAME at ten times the size, where the memory allows; by far the slowest
//
// # Method
//
// NumPy and SciPy write each workload's inputs just before it runs. The
// contenders then take turns on the same cores, and each is given its best
// round. A ratio is the peer's time over ours, so above 1 mapmm is faster. After
// a peer's turn the suite waits until its BLAS threads have stopped spinning.
// OPENBLAS_CORETYPE and OPENBLAS_L2_SIZE are unset for peers.
//
// From file to file, ours is the whole process with default flags. A peer is a
// call in a long-lived Python process, from opening the inputs to releasing them,
// so its start-up is not counted. Both sides sync their output, and the earlier
// output is removed before the clock starts. Each peer first searches for its
// fastest variant: one call or chunks of a tuned size, read or mapped input,
// written or mapped output, BLAS's threads or a thread pool; for sparse files,
// coo or csr, in SciPy or sparse_dot_mkl. The JSON lists all that it tried.
//
// For tables and the other formats, the peer is the fastest of polars, pyarrow,
// SciPy, NumPy, scikit-learn and zarr-python; python/formats.py lists the ways that
// it tries. Inputs are written with each library's defaults, but for zarr-raw-rows.
// Like ours, the peers' Parquet and Zarr output is not compressed. SystemDS binary
// has no such peer.
//
// In memory, each side writes to a result that it allocated beforehand. Go's
// matrices come from make, and NumPy's from its own allocator, which asks for huge
// pages. A round is the mean of a batch of calls that lasts at least 30 ms.
//
// Ten times the size is ten times the bytes, but for the square ten times the
// flops. No cap is under the driver's least, 128 MiB, so self/cap grows a
// workload to ten times that, unless this would more than treble it.
//
// # Clusters
//
// Each side has two one-thread worker processes on loopback, which start once and
// share the files. Ours use TLS, and the time is the whole driver process. Dask
// and Spark use no TLS, and their time is a job from a connected, warm client.
// Spark runs in local mode, with a Python process for each core. Their tasks run
// NumPy on OpenBLAS, and read and write their own ranges of the files, so only
// partial sums travel. Each searches for its fastest chunk size, number of tasks
// and way to read and write. After a turn, the suite waits until all of the
// framework's processes are idle.
//
// In spark/, ours is a call of the library on a Spark application with the peer's
// installation, mode and settings. Each side has run 40 small jobs on its own before.
//
// # Checks
//
// Python checks the output of every round, ours and the peers', with no code of
// mapmm's. A float64 result is multiplied by random vectors, and a float32 one is
// compared cell by cell with a product in float64. Both must lie within the
// worst-case rounding bound of a sum in any order; python/check.py derives it.
// Of a top-k, 200 random rows are held to such a product, in value and in rank.
// PageRank's ten highest nodes and ranks are held to a plain sum over the edges.
// A copy must equal its original exactly. Python has no reader or writer of
// SystemDS binary, so the driver converts that from and to .npy, untimed.
//
// # Floors
//
// A floor is flops ÷ FMA peak + input bytes ÷ read rate + output bytes ÷ write
// rate, each measured in the same run on all cores. The FMA peak is that of our
// own kernel on blocks that stay in cache, so it is a little under the CPU's.
// Reads are cached, into small buffers. Writes are synced, by plain calls or by
// mapmm's own writer, whichever is faster. A floor is a model: it counts nothing
// for parsing or for sparse indexing, and a run that overlaps the three can beat it.
//
// # Adding to the suite
//
// A contender is a name and a function that times and checks one round. A section
// is a list of workloads, a function that enters contenders for one, and the
// groups of peers that ratios are taken against. The tables and the chart are
// drawn from the report alone, which is also the JSON.
package main
