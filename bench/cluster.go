package main

import (
	"context"
	"slices"
)

const (
	bestFramework = "best of Dask and Spark"
	localRun      = "local"
)

// frameworks are the peers of the cluster. Spark gets a Java of its own, as it runs on only a few versions.
var frameworks = []environment{
	{"Dask", "dask-python", "NumPy, SciPy, threadpoolctl and Dask distributed", "on_dask.py", []string{"libblas=*=*openblas", "distributed"}},
	{"Spark", "spark-python", "NumPy, SciPy, threadpoolctl, psutil and PySpark", "on_spark.py", []string{"libblas=*=*openblas", "pyspark", "psutil", "openjdk=21"}},
}

// clusters is the processes of the cluster section, which live only while it runs.
type clusters struct {
	daemons *daemons
	peers   []*python
}

func clusterSection(table []workload) section {
	c := &clusters{}
	return section{
		name:      "cluster",
		title:     "Two one-thread workers, and a local run on two threads",
		workloads: slices.DeleteFunc(slices.Clone(table), func(w workload) bool { return !w.isDense() }),
		enter:     c.enter,
		rivals:    []rival{{bestFramework, namesOf(frameworks)}, {localRun, []string{localRun}}},
		begin:     c.start,
		end:       c.stop,
	}
}

func (c *clusters) start(ctx context.Context, s *suite) (facts []fact, err error) {
	for _, env := range frameworks {
		p := s.startIfWanted(ctx, env)
		c.peers, facts = append(c.peers, p), append(facts, p.fact())
	}
	c.daemons, err = s.startDaemons(ctx)
	return facts, err
}

func (c *clusters) stop(*suite) {
	c.daemons.stop()
	for _, p := range c.peers {
		if p.absent == nil {
			p.stop()
		}
	}
}

func (c *clusters) enter(s *suite, in *inputs) ([]contender, error) {
	driver := s.driverContender(in, c.daemons.flags...)
	contenders := []contender{
		{name: ours, round: func(ctx context.Context) (sample, error) {
			got, err := driver.round(ctx)
			got.PeakBytes = 0 // It is the driver's alone.
			return got, err
		}},
		s.driverContender(in, threadsFlag(clusterWorkers)).named(localRun),
	}
	for _, p := range c.peers {
		contenders = append(contenders, pythonContender(p, in))
	}
	return contenders, nil
}
