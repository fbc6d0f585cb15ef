package main

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/mapmm/mapmm/cluster/spark"
	"github.com/mapmm/mapmm/formats/all"
	"github.com/mapmm/mapmm/formats/mem"
	"github.com/mapmm/mapmm/mapmm"
)

// warmUpJobs is WARM_UP_JOBS of python/framework.py.
const warmUpJobs = 40

// applications is the two Spark applications of the spark section, which live only while it runs.
type applications struct {
	peer   *python
	client *spark.Client
}

func sparkSection(table []workload) section {
	apps, env := &applications{}, frameworks[len(frameworks)-1]
	return section{
		name:      "spark",
		title:     "On Spark with two cores, without its start-up",
		workloads: slices.DeleteFunc(slices.Clone(table), func(w workload) bool { return !w.isDense() }),
		enter:     apps.enter,
		rivals:    []rival{{"PySpark and NumPy", []string{env.name}}},
		begin: func(ctx context.Context, s *suite) (_ []fact, err error) {
			if apps.peer = s.startIfWanted(ctx, env); apps.peer.absent == nil {
				err = apps.startOurs(ctx, s)
			}
			return []fact{apps.peer.fact()}, err
		},
		end: apps.stop,
	}
}

// startOurs uses the peer's installation, and the settings of python/on_spark.py.
func (apps *applications) startOurs(ctx context.Context, s *suite) error {
	python := apps.peer.process.Path
	variables := map[string]string{"PYSPARK_PYTHON": python, "SPARK_LOCAL_IP": "127.0.0.1"}
	if java := filepath.Join(python, "..", "..", "lib", "jvm"); fileSize(filepath.Join(java, "release")) > 0 {
		variables["JAVA_HOME"] = java
	}
	for name, value := range variables {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	worker, err := s.workerProgram(ctx)
	if err != nil {
		return err
	}
	apps.client, err = spark.NewClient(spark.Options{
		Master: "local[2]", Scratch: s.folder, Worker: worker, Submit: filepath.Join(filepath.Dir(python), "spark-submit"),
		Conf: []string{
			"spark.driver.host=127.0.0.1", "spark.driver.bindAddress=127.0.0.1", "spark.local.dir=" + s.tools,
			"spark.driver.extraJavaOptions=-Djava.io.tmpdir=" + s.tools, "spark.ui.enabled=false", "spark.log.level=ERROR",
			"spark.python.unix.domain.socket.enabled=true",
		},
	})
	small, smallErr := mem.Gonum(mat.NewDense(256, 256, nil))
	err = cmp.Or(err, smallErr)
	for i := 0; i < warmUpJobs && err == nil; i++ {
		_, err = mapmm.Multiply(ctx, mapmm.From(small), mapmm.From(small), &mem.DenseResult[float64]{}, mapmm.Options{Executor: apps.client})
	}
	return err
}

func (apps *applications) stop(*suite) {
	if apps.client != nil {
		apps.client.Close()
	}
	if apps.peer.absent == nil {
		apps.peer.stop()
	}
}

func (apps *applications) enter(s *suite, in *inputs) ([]contender, error) {
	return []contender{
		{name: ours, absent: apps.peer.absent, round: func(ctx context.Context) (got sample, err error) {
			if err := remove(in.C); err != nil {
				return got, err
			}
			began := time.Now()
			err = apps.multiply(ctx, in)
			got.Seconds, got.OutputBytes = time.Since(began).Seconds(), fileSize(in.C)
			return got, cmp.Or(err, s.checkDriver(in), apps.peer.call(request{Op: "await_idle_suite"}, nil))
		}},
		pythonContender(apps.peer, in),
	}, nil
}

func (apps *applications) multiply(ctx context.Context, in *inputs) error {
	a, errA := mapmm.Open(ctx, all.Opener{}, in.A)
	b, errB := mapmm.Open(ctx, all.Opener{}, in.B)
	target, err := all.Target(in.C)
	if err = cmp.Or(errA, errB, err); err == nil {
		_, err = mapmm.Multiply(ctx, a, b, target, mapmm.Options{Executor: apps.client})
	}
	return cmp.Or(err, a.Close(), b.Close())
}
