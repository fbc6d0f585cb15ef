"""PySpark as a peer. Local mode gives each core a Python worker process, with less overhead than separate executors."""

import contextlib
import os
import sys

import pyspark

import framework
import remote

SETTINGS = {
    "spark.master": f"local[{remote.WORKERS}]",
    "spark.app.name": "peer",
    "spark.driver.host": framework.HOST,
    "spark.driver.bindAddress": framework.HOST,
    "spark.driver.extraJavaOptions": f"-Djava.io.tmpdir={framework.SCRIPTS}",
    "spark.local.dir": framework.SCRIPTS,
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "ERROR",
    # A job has less overhead than over TCP.
    "spark.python.unix.domain.socket.enabled": "true",
}


@contextlib.contextmanager
def cluster():
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP=framework.HOST)
    if os.path.isdir(java := os.path.join(sys.prefix, "lib", "jvm")):
        os.environ["JAVA_HOME"] = java
    with pyspark.SparkContext(conf=pyspark.SparkConf().setAll(SETTINGS.items())) as spark:
        jvm = spark._gateway.proc
        yield (
            f"PySpark {spark.version} in local mode, Java {spark._jvm.System.getProperty('java.version')}",
            lambda task, count: spark.parallelize(range(count), count).map(task).collect(),
        )
    jvm.communicate()  # The end of its input ends it.


if __name__ == "__main__":
    framework.main(cluster)
