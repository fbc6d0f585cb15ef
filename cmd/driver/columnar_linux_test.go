package main

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/internal/testenv"
)

func TestRowGroupsLargerThanTheCap(t *testing.T) {
	testenv.Long(t)
	const rows, cols, limit = 100_000, 384, 128 * mib
	dir := t.TempDir()
	testenv.Python(t, `
import os, sys, numpy as np, pyarrow as pa, pyarrow.parquet as pq
os.chdir(sys.argv[1])
a = np.random.default_rng(0).random((100_000, 384), np.float32)
np.save("A.npy", a.astype(np.float64))
ids = {"id": [f"document {i}" for i in range(len(a))]}
lists = pa.table(ids | {"embedding": pa.ListArray.from_arrays(np.arange(len(a) + 1) * 384, a.ravel())})
pq.write_table(lists, "lists.parquet")
pq.write_table(lists, "page.parquet", use_dictionary=False, data_page_size=1 << 30, max_rows_per_page=1 << 30)
pq.write_table(pa.table(ids | {f"x{j}": a[:, j] for j in range(384)}), "columns.parquet", use_dictionary=False)
with pa.ipc.new_file("lists.arrow", lists.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as file:
    file.write_table(lists)
for name in "lists", "page", "columns":
    metadata = pq.read_metadata(name + ".parquet")
    assert metadata.num_row_groups == 1 and metadata.row_group(0).total_byte_size > 128 << 20
`, dir)
	newDriver(t, dir, "generate", "384x200", "-o", "B.npy").succeeds()
	for _, name := range []string{"lists.parquet", "page.parquet", "columns.parquet", "lists.arrow"} {
		t.Run(name, func(t *testing.T) {
			peakOf(t, dir, limit, "multiply", name+"?id=id", "B.npy", "--threads", "16", "-o", "C.parquet")
			peakOf(t, dir, limit, "convert", "C.parquet", "-o", "C.npy")
			checkSomeRows(t, dir, rows, cols, 200)
		})
	}
	last := testenv.Python(t, "import sys, pyarrow.parquet as pq; print(pq.read_table(sys.argv[1], columns=['id'])['id'][-1])", filepath.Join(dir, "C.parquet"))
	require.Equal(t, "document 99999\n", last)
}
