"""Stands in for spark-submit and for what mapmm's launcher uses of PySpark, with no JVM.

Tasks start last to first. Beside spark.task.cpus and spark.speculation, which runs each task twice at once, it heeds:

    standin.lose=true    the first attempt of each task runs to its end, and is lost
    standin.hide=PATH    is renamed while tasks run, so that executors do not see it
    standin.record=FILE  gets the command line, and the title of each stage
    standin.refuse=KEY   the application fails to start, and quotes that setting
"""

import concurrent.futures
import os
import runpy
import sys
import threading
import traceback

SETTINGS, FILES, TASK = {}, {}, threading.local()


def record(line):
    if path := SETTINGS.get("standin.record"):
        with open(path, "a", encoding="utf-8") as file:
            print(line, file=file)


class AccumulatorParam:
    pass


class SparkConf:
    get = staticmethod(SETTINGS.get)

    def setAll(self, pairs):
        SETTINGS.update(pairs)
        return self


class SparkFiles:
    get = staticmethod(FILES.get)


class TaskContext:
    @staticmethod
    def get():
        return TaskContext

    @staticmethod
    def attemptNumber():
        return TASK.attempt


class SparkContext:
    defaultParallelism = 3

    def __init__(self, conf):
        if key := conf.get("standin.refuse"):
            raise Exception(f"An error occurred while calling it.\n: org.apache.spark.SparkException: {conf.get(key)} is wrong\n\tat Spark")

    def getConf(self):
        return SparkConf()

    def addFile(self, path):
        FILES[os.path.basename(path)] = path

    def accumulator(self, value, param):
        self.commit = lambda added: param.addInPlace(value, added)
        return self

    def add(self, more):
        TASK.added += more

    def setJobDescription(self, title):
        record(title)

    def parallelize(self, items, _):
        self.items = items
        return self

    def mapPartitions(self, task):
        self.task = task
        return self

    def count(self):
        return len(self.items)

    def collect(self):
        hidden = SETTINGS.get("standin.hide")
        if hidden:
            os.rename(hidden, hidden + "-hidden")
        try:
            with concurrent.futures.ThreadPoolExecutor(2) as pool:
                for item in reversed(self.items):
                    self.commit(self._run(pool, item))
        finally:
            if hidden:
                os.rename(hidden + "-hidden", hidden)

    def _run(self, pool, item):
        if SETTINGS.get("standin.lose"):
            self._attempt(item, 0)
            return self._attempt(item, 1)
        if SETTINGS.get("spark.speculation"):
            pool.submit(self._attempt, item, 1)
        return self._attempt(item, 0)

    def _attempt(self, item, number):
        TASK.attempt, TASK.added = number, []
        try:
            self.task([item])
        except Exception:
            raise Exception(f"An error occurred while calling it.\n: org.apache.spark.SparkException: Job aborted\n{traceback.format_exc()}") from None
        return TASK.added

    def stop(self):
        pass


if __name__ == "__main__":
    import pyspark

    *options, script, argument = sys.argv[1:]
    pyspark.SETTINGS.update(value.split("=", 1) for flag, value in zip(options[::2], options[1::2]) if flag == "--conf")
    pyspark.record(" ".join(options))
    if pyspark.SETTINGS.get("spark.driver.memory") == "lots":
        sys.exit("Invalid maximum heap size: -Xmxlots\nError: Could not create the Java Virtual Machine.\nError: A fatal exception has occurred.")
    if options[1] != "local":
        sys.exit('Exception in thread "main" org.apache.spark.SparkException: Master must be local\n\tat Spark\nShutdown hook called')
    sys.argv = [script, argument]
    runpy.run_path(script, run_name="__main__")
