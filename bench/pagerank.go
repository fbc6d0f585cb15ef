package main

import (
	"context"
	"os"
	"path/filepath"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats/all"
	"github.com/mapmm/mapmm/formats/mem"
	"github.com/mapmm/mapmm/mapmm"
)

// pageRankSection times examples/pagerank, which reads an edge list once and keeps it for twenty steps, and then such a step alone.
func pageRankSection(scale float64) section {
	var list []workload
	for _, graph := range []struct {
		name  string
		nodes int64
	}{{"thin", 2e6}, {"thick", 2e5}} {
		job := workload{
			Name: graph.name + "/job", Rows: graph.nodes, Inner: graph.nodes, Cols: 1, Type: blocks.Float64,
			A: operand{Format: "edges", Entries: 20e6, Skewed: true}, B: npy, use: use{Ranks: true}, growth: growth{rows: 1, inner: 1},
		}.scaled(scale)
		step := job
		step.Name, step.Ranks, step.A.Format, step.A.Stored = graph.name+"/step", false, "npz", transposed
		list = append(list, job, step)
	}
	return section{
		name: "pagerank", title: "PageRank: the whole job from an edge list, and one of its twenty steps", workloads: list,
		rivals: []rival{{"SciPy", []string{pythonPeer}}},
		enter: func(s *suite, in *inputs) ([]contender, error) {
			if in.Ranks {
				return []contender{s.exampleContender(in), pythonContender(s.pythons[0], in).named(pythonPeer)}, nil
			}
			step, err := s.keptContender(in)
			return []contender{step, memoryContender(s.pythons[0], in).named(pythonPeer)}, err
		},
	}
}

func (s *suite) exampleContender(in *inputs) contender {
	return contender{
		name:    ours,
		prepare: func(*result) error { return s.build(context.Background(), "examples/pagerank") },
		round: func(context.Context) (sample, error) {
			got, printed, err := s.timeProgram(filepath.Join(s.tools, "pagerank"), in.A)
			if err == nil {
				err = os.WriteFile(in.C, printed, 0o666)
			}
			if err != nil {
				return got, err
			}
			return got, s.checkDriver(in)
		},
	}
}

// keptContender multiplies by a matrix that it has loaded before the clock starts.
func (s *suite) keptContender(in *inputs) (contender, error) {
	p, err := loadProduct[float64](s.judge, in)
	if err != nil {
		return contender{}, err
	}
	vector, err := mem.Dense(p.b)
	return contender{name: ours, round: func(ctx context.Context) (sample, error) {
		links, err := mapmm.Open(ctx, all.Opener{}, in.A)
		if err != nil {
			return sample{}, err
		}
		defer links.Close() //nolint:errcheck // It was only read.
		kept, err := mapmm.Keep(ctx, links.T(), mapmm.Options{})
		if err != nil {
			return sample{}, err
		}
		defer kept.Close()
		return p.round(func(ctx context.Context) error {
			_, err := kept.Multiply(ctx, mapmm.From(vector), &mem.DenseResult[float64]{Cells: p.c})
			return err
		})(ctx)
	}}, err
}
