"""python peers.py FOLDER ROWS writes tables with pyarrow, pandas and polars, in many ways.

A file is named TABLE-WAY.EXTENSION. TABLE.npy is the matrix that it must read as, and TABLE.ids its ids, one a line.
"""

import datetime
import decimal
import sys
import uuid

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

folder, rows = sys.argv[1], int(sys.argv[2])
rng = np.random.default_rng(1)
decimal.getcontext().prec = 80
names = [f"row {i}" + " é" * (i % 9) for i in range(rows)]


def holes(n=rows):
    mask = rng.random(n) < 0.1
    mask[n // 2 : n // 2 + n // 8] = True
    return mask


def integers(dtype):
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, rows, dtype, endpoint=True)


def decimals(kind):
    digits = ["".join(map(str, rng.integers(0, 10, rng.integers(1, kind.precision + 1)))) for _ in range(rows)]
    signs = rng.choice(["", "-"], rows)
    return pa.array([decimal.Decimal(f"{s}{d}e-{kind.scale}") + 0 for s, d in zip(signs, digits)], kind, mask=holes())


def expect(name, matrix, ids):
    np.save(f"{folder}/{name}.npy", np.array(matrix, np.float64, order="C"))
    with open(f"{folder}/{name}.ids", "w", encoding="utf-8") as file:
        file.writelines(f"{i}\n" for i in ids)


def floats(values):
    return [np.nan if v is None else float(v) for v in values]


def write(name, table, polars=True):
    path = f"{folder}/{name}-"
    small = dict(data_page_size=700, write_batch_size=37, row_group_size=rows // 3 + 1)
    pq.write_table(table, path + "default.parquet")
    for codec in "none", "snappy", "gzip", "brotli", "zstd", "lz4":
        pq.write_table(table, f"{path}{codec}.parquet", compression=codec, dictionary_pagesize_limit=500, **small)
        pq.write_table(table, f"{path}{codec}2.parquet", compression=codec, data_page_version="2.0", use_dictionary=False, write_page_checksum=True, **small)
    pq.write_table(table, path + "old.parquet", version="2.4", use_compliant_nested_type=False, store_schema=False, store_decimal_as_integer=True, write_page_checksum=True)
    leaves = pq.read_metadata(path + "default.parquet").schema
    for way, encodings in {
        "delta": {"INT32": "DELTA_BINARY_PACKED", "INT64": "DELTA_BINARY_PACKED", "BYTE_ARRAY": "DELTA_BYTE_ARRAY", "FIXED_LEN_BYTE_ARRAY": "DELTA_BYTE_ARRAY", "BOOLEAN": "RLE"},
        "split": dict.fromkeys(["INT32", "INT64", "FLOAT", "DOUBLE", "FIXED_LEN_BYTE_ARRAY"], "BYTE_STREAM_SPLIT") | {"BYTE_ARRAY": "DELTA_LENGTH_BYTE_ARRAY"},
    }.items():
        chosen = {leaf.path: encodings.get(leaf.physical_type, "PLAIN") for leaf in leaves}
        pq.write_table(table, f"{path}{way}.parquet", use_dictionary=False, column_encoding=chosen)

    for codec in None, "lz4", "zstd":
        with pa.ipc.new_file(f"{path}{codec or 'none'}.arrow", table.schema, options=pa.ipc.IpcWriteOptions(compression=codec)) as file:
            file.write_table(table, max_chunksize=rows // 3 + 1)
    for way, options in {"stream": {}, "legacy": dict(use_legacy_format=True, metadata_version=pa.ipc.MetadataVersion.V4)}.items():
        with pa.ipc.new_stream(f"{path}{way}.arrow", table.schema, options=pa.ipc.IpcWriteOptions(**options)) as stream:
            stream.write_table(table.slice(0, 0))
            stream.write_table(table.slice(0, 3))
            stream.write_table(table.slice(3))
    if polars:
        frame = pl.from_arrow(table)
        frame.write_parquet(path + "polars.parquet")
        frame.write_parquet(path + "polarssmall.parquet", compression="snappy", data_page_size=700, row_group_size=rows // 2)
        frame.write_ipc(path + "polars.arrow")
        frame.write_ipc(path + "polarszstd.arrow", compression="zstd")
        frame.write_ipc_stream(path + "polarsstream.arrow", compression="lz4")


def columns(name, ids, numbers, others=None, expected_ids=None, **how):
    expect(name, np.transpose([floats(n.to_pylist()) for n in numbers]), expected_ids or ids.to_pylist())
    write(name, pa.table((others or {}) | {"item_id": ids} | {f"n{i}": n for i, n in enumerate(numbers)}), **how)


def lists(name, array, width):
    expect(name, [floats(row or [None] * width) for row in array.to_pylist()], names)
    write(name, pa.table({"name": names, "embedding": array, "score": rng.random(rows)}))


plain = [integers(t) for t in (np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64)]
plain += [rng.standard_normal(rows).astype(t) for t in (np.float16, np.float32, np.float64)] + [np.arange(rows), np.full(rows, 7)]
nested = {
    "tags": pa.array([["a", "b"][: i % 3] for i in range(rows)]),
    "point": pa.array([{"x": 1.5, "text": "some text that is long"}] * rows),
    "note": pa.array(names),
    "nothing": pa.nulls(rows),
    "hour": pa.array([datetime.time(i % 24) for i in range(rows)]),
    "born": pa.array([datetime.date(2020, 1, 1)] * rows),
}
columns("plain", pa.array(integers(np.int64)), [pa.array(n) for n in plain], nested)
columns("nulls", pa.array(names), [pa.array(n, mask=holes()) for n in plain + [rng.random(rows) < 0.5]] + [pa.nulls(rows, pa.float64())])
kinds = pa.decimal128(5, 2), pa.decimal128(18, 4), pa.decimal128(38, 18), pa.decimal128(38, 0)
columns("decimals", pa.array([names[i % 11] for i in range(rows)]).dictionary_encode(), [decimals(k) for k in kinds])
uuids = [uuid.UUID(bytes=rng.bytes(16)) for _ in range(rows)]
wide = [decimals(pa.decimal256(76, 30)), pa.array(rng.integers(5, 9, rows) / 2, mask=holes()).dictionary_encode()]
columns("wide", pa.array([u.bytes for u in uuids], pa.binary(16)).view(pa.uuid()), wide, expected_ids=uuids, polars=False)

values = rng.standard_normal(rows * 13)
lists("fixed", pa.FixedSizeListArray.from_arrays(values.astype(np.float32), 13), 13)
lists("even", pa.ListArray.from_arrays(np.arange(rows + 1) * 13, values), 13)
lists("single", pa.array([None if hole else [v] for v, hole in zip(values, holes())]), 1)
gaps = pa.array(values.astype(np.float32), mask=holes(rows * 13))
absent = holes()
absent[0] = True
lists("gaps", pa.array([None if hole else gaps[i * 13 : i * 13 + 13].to_pylist() for i, hole in enumerate(absent)], pa.large_list(pa.float32())), 13)
lists("fixedgaps", pa.FixedSizeListArray.from_arrays(gaps, 13, mask=pa.array(absent)), 13)

for name, index in {
    "year": pd.Index(np.arange(rows) ** 2, name="year"),
    "unnamed": pd.Index(np.arange(rows) ** 2),
    "time": pd.date_range("1969-12-31", periods=rows, freq="37min"),
    "day": pd.Index([datetime.date(1960, 1, 1) + datetime.timedelta(i) for i in range(rows)]),
}.items():
    frame = pd.DataFrame(rng.random((rows, 2)), index, ["a", "b"])
    expect(name, frame.to_numpy(), index)
    frame.to_parquet(f"{folder}/{name}-pandas.parquet")
    frame.to_parquet(f"{folder}/{name}-int96.parquet", use_deprecated_int96_timestamps=True)
    frame.to_feather(f"{folder}/{name}-pandas.arrow")
