package main

import (
	"math/rand/v2"
	"slices"

	"github.com/mapmm/mapmm/blocks"
)

// section is one table of the report.
type section struct {
	name, title string
	workloads   []workload
	// enter returns the contenders for one workload, ours first.
	enter  func(s *suite, in *inputs) ([]contender, error)
	rivals []rival
	floors bool
}

// rival is a group of peers. A ratio is taken against the fastest of them.
type rival struct {
	name  string
	peers []string
}

func (sec section) id(w workload) string { return sec.name + "/" + w.Name }

// chooseSections returns the sections with the workloads that the filter leaves.
func chooseSections(cfg config) []section {
	var table, odd, thin []workload
	random := rand.New(rand.NewPCG(cfg.seed, 0))
	for _, w := range workloads {
		table = append(table, w.scaled(cfg.scale))
		odd = append(odd, w.scaled(cfg.scale/10).odd(random))
		if w.isThin() {
			thin = append(thin, w.scaled(cfg.scale))
		}
	}
	var pythons []string
	for _, env := range environments {
		pythons = append(pythons, env.name)
	}
	onFiles := []rival{{"best peer", pythons}}
	inMemory := []rival{{"best BLAS", pythons}, {gonumPeer, []string{gonumPeer}}}

	reads, writes := formatWorkloads(cfg.scale)
	onFormats := []rival{{"best peer", []string{pythonPeer}}}

	var chosen []section
	for _, sec := range []section{
		{"file", "File to file", table, (*suite).enterFiles, onFiles, true},
		{"odd", "File to file, odd shapes at a tenth of the size", odd, (*suite).enterFiles, onFiles, false},
		{"read", "Reading each format, times a vector", reads, (*suite).enterFormats, onFormats, false},
		{"write", "Writing each format, from .npy or .npz", writes, (*suite).enterFormats, onFormats, false},
		{"memory/float64", "In memory, float64 squares", squares(blocks.Float64, cfg.scale), (*suite).enterMemory, inMemory, false},
		{"memory/float32", "In memory, float32 squares", squares(blocks.Float32, cfg.scale), (*suite).enterMemory, inMemory, false},
		{"memory/thin", "In memory, thin shapes", thin, (*suite).enterMemory, inMemory, false},
		{"tiny", "A tiny job through the command line", []workload{square(10, blocks.Float64)}, (*suite).enterDriver, nil, false},
	} {
		sec.workloads = slices.DeleteFunc(sec.workloads, func(w workload) bool { return !cfg.filter.MatchString(sec.id(w)) })
		if len(sec.workloads) > 0 {
			chosen = append(chosen, sec)
		}
	}
	return chosen
}
