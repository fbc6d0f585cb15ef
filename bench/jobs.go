package main

import (
	"context"
	"errors"

	"github.com/mapmm/mapmm/blocks"
)

// generalProduct is mapmm on a Gram matrix, when it is not told that both operands are one file.
const generalProduct = "general product"

// searcher holds a library that is made for dense joins.
var searcher = environment{
	"faiss", "faiss-python", "NumPy, SciPy, threadpoolctl and faiss", "on_faiss.py",
	[]string{"libblas=*=*openblas", "faiss-cpu"},
}

// jobs is the peer of the section on products of a matrix with its own transpose.
type jobs struct{ searcher *python }

func jobsSection(scale float64) section {
	turned, words := operand{Format: "npy", Stored: transposed}, operand{Format: "npz", Entries: 3e6}
	turnedWords, sides, inner := operand{Format: "npz", Entries: 3e6, Stored: transposed}, growth{rows: 0.5, cols: 0.5}, growth{inner: 1}
	var list []workload
	for _, w := range []workload{
		{Name: "similarity", Rows: 1e5, Inner: 384, Cols: 1e5, Type: blocks.Float32, A: npy, B: turned, use: use{TopK: 10}, growth: sides},
		{Name: "tfidf", Rows: 1e5, Inner: 50_000, Cols: 1e5, Type: blocks.Float64, A: words, B: turnedWords, use: use{TopK: 10}, growth: sides},
		{Name: "gram", Rows: 2000, Inner: 40_000, Cols: 2000, Type: blocks.Float64, A: turned, B: npy, growth: inner},
		{Name: "gram-thin", Rows: 200, Inner: 400_000, Cols: 200, Type: blocks.Float64, A: turned, B: npy, growth: inner},
	} {
		w = w.scaled(scale)
		w.Twins, w.B.Entries = true, w.A.Entries
		list = append(list, w)
	}
	j := &jobs{}
	return section{
		name: "jobs", title: "Top-k joins under 512 MiB, and Gram matrices", workloads: list, enter: j.enter,
		rivals: []rival{{"NumPy or SciPy", namesOf(environments)}, {searcher.name, []string{searcher.name}}, {generalProduct, []string{generalProduct}}},
		begin: func(ctx context.Context, s *suite) ([]fact, error) {
			j.searcher = s.startIfWanted(ctx, searcher)
			return []fact{j.searcher.fact()}, nil
		},
		end: func(*suite) {
			if j.searcher.absent == nil {
				j.searcher.stop()
			}
		},
	}
}

func (j *jobs) enter(s *suite, in *inputs) ([]contender, error) {
	// B is a second name for A's file.
	oneFile := *in
	oneFile.B = in.A
	search, general := pythonContender(j.searcher, in), s.driverContender(in).named(generalProduct)
	var flags []string
	if in.TopK > 0 {
		flags, general.absent = []string{"--memory=512MiB"}, errors.New("a join has none")
	}
	if in.TopK == 0 || in.workload.A.Entries > 0 {
		search.absent = errors.New("it only joins dense rows")
	}
	contenders := []contender{s.driverContender(&oneFile, flags...)}
	for _, p := range s.pythons {
		contenders = append(contenders, pythonContender(p, in))
	}
	return append(contenders, search, general), nil
}
