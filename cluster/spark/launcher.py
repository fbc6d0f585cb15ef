"""Runs the stages that mapmm's driver asks for. Stages, batches and replies are opaque here."""

import json
import os
import queue
import re
import shutil
import socket
import subprocess
import sys
import threading

import pyspark

WORKER = "mapmm-worker"


def run_worker(argument, stage, batch):
    """Runs on an executor. The worker stops if its input ends, so it never outlives this process."""
    command, pipe = [pyspark.SparkFiles.get(WORKER), argument], subprocess.PIPE
    try:
        worker = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, bufsize=0)
    except OSError as error:
        raise RuntimeError(f"the worker program cannot start on {socket.gethostname()}: {error.strerror}; give a static one for that platform") from None
    with worker:
        try:
            rest = f"{stage}\n{batch}\n".encode()
            while rest:
                rest = rest[worker.stdin.write(rest) :]
        except BrokenPipeError:
            pass  # It has said why.
        said = worker.stdout.read().decode(errors="replace").strip()
    if worker.returncode != 0:
        why = said.removeprefix("worker: ") or f"the worker program ended with status {worker.returncode}"
        raise RuntimeError(f"{why.splitlines()[0]} (on {socket.gethostname()})")
    return said.rpartition("\n")[2]


class Replies(pyspark.AccumulatorParam):
    """Spark adds to an accumulator once for each task, as soon as one of its attempts has succeeded."""

    def zero(self, _):
        return []

    def addInPlace(self, replies, more):
        replies.extend(more)
        return replies


class Driver:
    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(path)
        self.folder, self.requests, self.spark = os.path.dirname(path), queue.Queue(), None
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self):
        """Ends the application when the driver hangs up or dies, whatever is under way."""
        try:
            for line in self.socket.makefile("rb"):
                self.requests.put(json.loads(line))
        finally:
            try:
                if self.spark:
                    self.spark.stop()
            finally:
                shutil.rmtree(self.folder, ignore_errors=True)
                os._exit(0)

    def extend(self, events):
        for event in events:
            try:
                self.socket.sendall(json.dumps(event).encode() + b"\n")
            except OSError:
                return  # The listener sees that too.

    def start(self, secrets):
        self.spark = pyspark.SparkContext(conf=pyspark.SparkConf().setAll(secrets.items()))
        self.spark.addFile(os.path.join(self.folder, WORKER))
        self.replies = self.spark.accumulator(self, Replies())
        # Only then are there cores to count.
        self.spark.setJobDescription("wait for executors")
        self.spark.parallelize([], 1).count()

    def run(self, title, argument, stage, batches):
        replies = self.replies

        def task(numbered):
            for number, batch in numbered:
                replies.add([{"batch": number, "attempt": pyspark.TaskContext.get().attemptNumber(), "reply": run_worker(argument, stage, batch)}])
            return []

        self.spark.setJobDescription(title)
        self.spark.parallelize(list(enumerate(batches)), len(batches)).mapPartitions(task).collect()

    def answer(self, request):
        if not self.spark:
            self.start(request["secrets"] or {})
        if request["batches"]:
            self.run(request["title"], request["argument"], request["stage"], request["batches"])
            return {}
        conf = self.spark.getConf()
        return {
            "cores": self.spark.defaultParallelism,
            "threads": int(conf.get("spark.task.cpus", "1")),
            "memory": conf.get("spark.mapmm.memory", ""),
            "speculates": conf.get("spark.speculation", "false").strip().lower() == "true",
        }


def cause_of(error):
    """Returns a worker's own words, or else the first line of Spark's."""
    text = str(error)
    if found := re.search(r"^RuntimeError: (.*)", text, re.MULTILINE) or re.search(r"^: (?:[\w.$]+: )?(.*)", text, re.MULTILINE):
        return found[1]
    return text.strip().partition("\n")[0] or type(error).__name__


def main():
    driver = Driver(sys.argv[1])
    while True:
        request = driver.requests.get()
        try:
            end = {"cluster": driver.answer(request)}
        except (Exception, KeyboardInterrupt) as error:
            end = {"failure": cause_of(error)}
        driver.extend([end])


if __name__ == "__main__":
    main()
