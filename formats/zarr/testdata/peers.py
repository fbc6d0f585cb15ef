"""Writes arrays with zarr-python and Dask, each beside the .npy of what zarr-python reads from it."""

import os
import sys
import warnings

import dask.array as da
import numcodecs
import numpy as np
import zarr
from zarr.codecs import BloscCodec, BytesCodec, Crc32cCodec, GzipCodec, ShardingCodec, TransposeCodec, ZstdCodec

warnings.simplefilter("ignore")
os.chdir(sys.argv[1])
rng = np.random.default_rng(1)


def values(shape, dtype):
    dtype = np.dtype(dtype)
    if dtype.kind in "iu":
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype.newbyteorder("="), endpoint=True).astype(dtype)
    return np.asarray(rng.normal(size=shape) > 0 if dtype.kind == "b" else rng.normal(size=shape)).astype(dtype)


def expect(name, array):
    np.save(name + ".npy", array[...])


def save(name, shape=(7, 9), dtype="f8", chunks=(3, 4), written=..., **options):
    array = zarr.create_array(name + ".zarr", shape=shape, dtype=dtype, chunks=chunks, **options)
    array[written] = values(shape, dtype)[written]
    expect(name, array)


def save_with_codecs(name, shape, chunks, codecs, written=...):
    array = zarr.create(shape, chunks=chunks, dtype="f4", store=name + ".zarr", codecs=codecs, fill_value=2.5)
    array[written] = values(shape, "f4")[written]
    expect(name, array)


corner = np.s_[:4, 5:]
for dtype in "b1 i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8".split():
    fill = values((), dtype).item()
    save(dtype, dtype=dtype, fill_value=fill, written=corner)
    save(dtype + "-big", dtype=dtype, serializer=BytesCodec(endian="big"), compressors=None)
    save(dtype + "-v2", dtype=">" + dtype, zarr_format=2, fill_value=fill, written=corner, compressors=numcodecs.Zstd())
for fill in np.nan, np.inf, -np.inf, -0.0, 0.0:
    save(f"fill{fill}", fill_value=fill, written=corner)
save("untouched", written=np.s_[:0])
save("attributes", attributes={"range": [float("nan"), float("-inf")], "text": 'NaN "NaN"', "scale_factor": 2}, dimension_names=["a", "b"])

for name, compressors in {"gzip": GzipCodec(), "zstd": ZstdCodec(level=19, checksum=True), "crc": Crc32cCodec(), "raw": None,
                          "chain": [Crc32cCodec(), GzipCodec(), ZstdCodec()], "checked": [ZstdCodec(), Crc32cCodec()]}.items():
    save(name, compressors=compressors)
    save(name + "-large", (300, 170), chunks=(280, 160), compressors=compressors)
for name in "default", "v2":
    for label, separator in ("dot", "."), ("slash", "/"):
        keys = {"name": name, "separator": separator}
        save(f"keys-{name}-{label}", (23, 5), chunks=(2, 3), chunk_key_encoding=keys)
        save(f"scalar-{name}-{label}", (), chunks=(), chunk_key_encoding=keys)
for name, compressor in {"none": None, "zlib": numcodecs.Zlib(), "gzip": numcodecs.GZip(), "bz2": numcodecs.BZ2()}.items():
    save("v2-" + name, zarr_format=2, compressors=compressor, fill_value=None, written=corner)
save("v2-fortran", (5, 6, 7), chunks=(2, 4, 3), zarr_format=2, order="F", compressors=None, chunk_key_encoding={"name": "v2", "separator": "/"})

save("vector", (1000,), chunks=(300,))
save("empty", (0, 5), chunks="auto")
save("oversized", chunks=(100, 1000))
save("columns", (2000, 5), chunks=(2000, 1))
save("transposed", (1500, 30), chunks=(1100, 8), filters=TransposeCodec(order=(1, 0)))
for order in (0, 1, 2), (1, 2, 0), (2, 0, 1), (0, 2, 1):
    save("tensor%d%d%d" % order, (5, 6, 7), chunks=(2, 4, 3), filters=TransposeCodec(order=order))
save("two-transposes", (3, 4, 5, 6), chunks=(2, 3, 4, 5), filters=[TransposeCodec(order=(1, 2, 3, 0)), TransposeCodec(order=(0, 2, 1, 3))])

save("shards", (20, 23), chunks=(2, 3), shards=(6, 9), fill_value=7, written=np.s_[3:9, 4:])
save("shards-tensor", (5, 6, 7), chunks=(1, 2, 3), shards=(2, 4, 6), filters=TransposeCodec(order=(2, 0, 1)), compressors=[GzipCodec(), Crc32cCodec()])
save_with_codecs("shards-start", (9, 9), (4, 6), [ShardingCodec(chunk_shape=(2, 3), index_location="start", index_codecs=[BytesCodec(endian="big")])], corner)
save_with_codecs("shards-transposed", (9, 13, 5), (4, 12, 4), [TransposeCodec(order=(1, 2, 0)), ShardingCodec(chunk_shape=(4, 2, 1))])

da.from_array(values((50, 40), "f4"), chunks=(16, 25)).to_zarr("dask.zarr")
expect("dask", zarr.open_array("dask.zarr"))
for version in 2, 3:
    group = zarr.create_group(f"group{version}.zarr", zarr_format=version)
    expect(f"group{version}", group.create_group("inner").create_array("x", data=values((3, 4), "f8"), compressors=None))
    zarr.consolidate_metadata(group.store)

os.mkdir("refused")
os.chdir("refused")
save("blosc", compressors=BloscCodec())
save("blosc-v2", zarr_format=2, compressors=numcodecs.Blosc())
save("delta-v2", zarr_format=2, compressors=None, filters=numcodecs.Delta("f8"))
save("complex", dtype="c8")
zarr.create_array("dates.zarr", shape=(2,), dtype="M8[s]")
zarr.create_array("text.zarr", shape=(2,), dtype=str)
save_with_codecs("nested", (8, 8), (8, 8), [ShardingCodec(chunk_shape=(4, 4), codecs=[ShardingCodec(chunk_shape=(2, 2))])])
group = zarr.create_group("group.zarr")
for name in "a", "b":
    group.create_array(name, data=np.full((2, 2), ord(name)))
