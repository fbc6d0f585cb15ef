"""python spark.py FOLDER writes the files spark-*.parquet. The tests know the formulas."""

import glob
import os
import shutil
import sys
import tempfile

os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"

from pyspark.ml.functions import array_to_vector
from pyspark.sql import SparkSession

settings = {"spark.ui.enabled": "false", "spark.driver.bindAddress": "127.0.0.1", "spark.driver.host": "127.0.0.1"}
spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
rows = spark.range(150)
columns = rows.selectExpr(
    "concat('row ', id) as name",
    "cast(id - 75 as int) as a",
    "if(id % 7 = 0, null, cast(id / 4 as double)) as b",
    "cast((id - 75) / 8 as decimal(38, 18)) as c",
    "id % 3 = 0 as d",
    "cast(id / 4 as decimal(9, 2)) as e",
    "timestamp_seconds(id) as seen",
)
lists = rows.selectExpr("id", "if(id = 100, null, transform(sequence(0, 4), k -> cast(id + k / 8 as float))) as embedding")


def save(frame, name, legacy=False, **options):
    spark.conf.set("spark.sql.parquet.writeLegacyFormat", legacy)
    with tempfile.TemporaryDirectory() as folder:
        frame.coalesce(1).write.options(**options).parquet(folder, mode="overwrite")
        shutil.copy(*glob.glob(folder + "/part-*"), f"{sys.argv[1]}/spark-{name}.parquet")


version2 = {"parquet.writer.version": "v2", "parquet.page.row.count.limit": "50"}
save(columns, "columns")
save(columns, "columns-v2", compression="zstd", **version2)
save(columns, "columns-legacy", legacy=True, compression="lz4")
save(lists, "lists")
save(lists, "lists-v2", compression="gzip", **version2)
save(lists, "lists-legacy", legacy=True, compression="lz4_raw")
save(lists.limit(0), "empty")
save(lists.limit(3).select(array_to_vector("embedding").alias("features"), lists.id.alias("label")), "vectors")
