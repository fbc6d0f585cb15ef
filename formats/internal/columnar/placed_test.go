package columnar_test

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/mem"
	"github.com/mapmm/mapmm/internal/text/texttest"
	"github.com/mapmm/mapmm/mapmm"
)

func TestValuesThatDoNotShrinkAreReadInPlace(t *testing.T) {
	dir := python(t, `
import polars as pl
rng = np.random.default_rng(0)
values = rng.normal(size=(160_000, 2))
# Snappy finds a copy here.
values[140_001, 0] = np.nextafter(values[140_000, 0], 0)
np.save("want.npy", values)
table = pa.table({"a": values[:, 0], "b": values[:, 1]})
pq.write_table(table, "default.parquet")
pq.write_table(table, "groups.parquet", row_group_size=50_001, data_page_version="2.0")
pq.write_table(table, "none.parquet", compression="none", use_dictionary=False, data_page_size=10_000)
pl.from_arrow(table).write_parquet("polars.parquet", compression="uncompressed")
pq.write_table(table, "summed.parquet", write_page_checksum=True)
pq.write_table(table, "unknown.parquet", write_statistics=False)
pq.write_table(table, "zstd.parquet", compression="zstd")

lists = pa.table({"e": pa.ListArray.from_arrays(np.arange(1001) * 320, values.ravel())})
for codec in "lz4", "zstd":
    with pa.ipc.new_file(codec + ".arrow", lists.schema, options=pa.ipc.IpcWriteOptions(compression=codec)) as file:
        file.write_table(lists, max_chunksize=700)
`)
	want := inPlace(t, open(t, filepath.Join(dir, "want.npy")).(formats.DenseSource))
	for name, placed := range map[string]bool{
		"default.parquet": true, "groups.parquet": true, "none.parquet": true, "polars.parquet": true, "lz4.arrow": true,
		"summed.parquet": false, "unknown.parquet": false, "zstd.parquet": false, "zstd.arrow": false,
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(dir, name)
			requireCells(t, want, rowMajor(t, scan(t, path, nil, 300_000)))
			dense, isDense := open(t, path).(formats.DenseSource)
			if require.Equal(t, placed, isDense); placed {
				requireCells(t, want, inPlace(t, dense))
			}
		})
	}
}

func TestPagesThatOnlyLookPlacedAreDecoded(t *testing.T) {
	dir := python(t, `
values = np.random.default_rng(0).normal(size=32_768)
pq.write_table(pa.table({"a": values}), "indices.parquet", compression="none", max_rows_per_page=16_384)
pq.write_table(pa.table({"a": values}), "null.parquet", compression="none", max_rows_per_page=16_384, use_dictionary=False)
def patch(path, old, new):
    data = open(path, "rb").read()
    at = data.rindex(old)
    open(path, "wb").write(data[:at] + new + data[at + len(old):])

# Indices of 15 bits: two change their places.
pack = lambda indices: sum(index << 15 * i for i, index in enumerate(indices)).to_bytes(15, "little")
eight = list(range(20_000, 20_008))
patch("indices.parquet", pack(eight), pack([20_001, 20_000] + eight[2:]))
np.save("want.npy", pq.read_table("indices.parquet")["a"].to_numpy())
assert np.load("want.npy")[20_000] == values[20_001]
# The second page's run of levels now says that all are null.
patch("null.parquet", bytes([4, 0, 0, 0, 0x80, 0x80, 2, 1]), bytes([4, 0, 0, 0, 0x80, 0x80, 2, 0]))
`)
	source := func(name string) formats.DenseSource { return open(t, filepath.Join(dir, name)).(formats.DenseSource) }
	requireCells(t, inPlace(t, source("want.npy")), inPlace(t, source("indices.parquet")))
	array, _ := source("null.parquet").Dense()
	assert.ErrorContains(t, array.ReadFloat64(16_000, make([]float64, 1000)), `null.parquet: column "a": it has nulls, and its statistics say that it has none`)
}

func TestProductsHaveTheSameBitsHoweverATableIsStored(t *testing.T) {
	dir := python(t, `
rng = np.random.default_rng(0)
values = rng.normal(size=(9000, 70))
np.save("rows.npy", values)
np.save("columns.npy", np.asfortranarray(values))
np.save("x.npy", rng.normal(size=(70, 1)))
tables = {"columns": pa.table({f"c{j}": values[:, j] for j in range(70)}), "rows": pa.table({"e": pa.FixedSizeListArray.from_arrays(values.ravel(), 70)})}
for name, table in tables.items():
    pq.write_table(table, name + "-placed.parquet")
    pq.write_table(table, name + "-groups.parquet", row_group_size=700, compression="zstd")
    os.mkdir(name + "-parts")
    for i in range(12):
        pq.write_table(table.slice(i * 900, 900), f"{name}-parts/part-{i}.parquet")
os.mkdir("rows-text")
for i in range(12):
    np.savetxt(f"rows-text/part-{i}.csv", values[i * 900:][:900], "%.17g", ",")
np.savetxt("rows-one.csv", values, "%.17g", ",")
`)
	product := func(name string) []float64 {
		var result mem.DenseResult[float64]
		a, x := open(t, filepath.Join(dir, name)), open(t, filepath.Join(dir, "x.npy"))
		_, err := mapmm.Multiply(t.Context(), mapmm.From(a), mapmm.From(x), &result, mapmm.Options{Threads: 2})
		require.NoError(t, err, name)
		return result.Cells.Data
	}
	for layout, ways := range map[string][]string{
		"columns": {"placed.parquet", "groups.parquet", "parts"},
		"rows":    {"placed.parquet", "groups.parquet", "parts", "text", "one.csv"},
	} {
		for _, way := range ways {
			assert.True(t, slices.Equal(product(layout+".npy"), product(layout+"-"+way)), "%s in %s", layout, way)
		}
	}
}

func TestChangedHeadersOfPlacedFiles(t *testing.T) {
	dir := python(t, `
table = pa.table({"a": np.random.default_rng(0).normal(size=2000)})
pq.write_table(table, "x.parquet", max_rows_per_page=700, write_batch_size=100, dictionary_pagesize_limit=6000, store_schema=False)
with pa.ipc.new_file("x.arrow", table.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as file:
    file.write_table(table)
# All but the values themselves is changed.
for name in "x.parquet", "x.arrow":
    data = bytearray(open(name, "rb").read())
    for value in table["a"].to_numpy():
        data = data.replace(value.tobytes(), bytes([0xAA]) * 8)
    open(name + ".mask", "wb").write(data)
`)
	rng := rand.New(rand.NewPCG(3, 4))
	for _, name := range []string{"x.parquet", "x.arrow"} {
		path := filepath.Join(dir, name)
		require.Implements(t, (*formats.DenseSource)(nil), open(t, path))
		sample, mask := texttest.Content(t, path), texttest.Content(t, path+".mask")
		for at := range len(sample) {
			if mask[at] != 0xaa && rng.IntN(2) == 0 {
				data := []byte(sample)
				data[at] ^= 1 << rng.IntN(8)
				survives(t, path, data)
			}
		}
	}
}
