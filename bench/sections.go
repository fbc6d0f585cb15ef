package main

import (
	"context"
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

	// The rest are optional.

	// admit says why this machine cannot run a workload.
	admit func(workload) error
	// begin starts what the section needs, and returns facts for the report. Even if it fails, end follows.
	begin func(context.Context, *suite) ([]fact, error)
	end   func(*suite)
}

const bestPeer = "best peer"

// rival is a group of peers. A ratio is taken against the fastest of them.
type rival struct {
	name  string
	peers []string
}

func (sec section) id(w workload) string { return sec.name + "/" + w.Name }

// chooseSections returns the sections with the workloads that the filter leaves.
func chooseSections(cfg config) []section {
	var table, odd, large, thin []workload
	random := rand.New(rand.NewPCG(cfg.seed, 0))
	for _, w := range workloads {
		table = append(table, w.scaled(cfg.scale))
		odd = append(odd, w.scaled(cfg.scale/10).odd(random))
		if w.isThin() {
			thin = append(thin, w.scaled(cfg.scale))
		}
	}
	for _, w := range table {
		large = append(large, w.tenfold().odd(random))
	}
	pythons := namesOf(environments)
	onFiles := []rival{{bestPeer, pythons}}
	inMemory := []rival{{"best BLAS", pythons}, {gonumPeer, []string{gonumPeer}}}

	reads, writes := formatWorkloads(cfg.scale)
	onFormats := []rival{{bestPeer, []string{pythonPeer}}}

	all := []section{
		{name: "file", title: "File to file", workloads: table, enter: (*suite).enterFiles, rivals: onFiles, floors: true},
		{name: "odd", title: "File to file, odd shapes at a tenth of the size", workloads: odd, enter: (*suite).enterFiles, rivals: onFiles},
		{name: "sweep", title: "File to file, far from the table", workloads: sweep(cfg.scale), enter: (*suite).enterFiles, rivals: onFiles, floors: true},
		{name: "read", title: "Reading each format, times a vector", workloads: reads, enter: (*suite).enterFormats, rivals: onFormats},
		{name: "write", title: "Writing each format, from .npy or .npz", workloads: writes, enter: (*suite).enterFormats, rivals: onFormats},
		{name: "memory/float64", title: "In memory, float64 squares", workloads: squares(blocks.Float64, cfg.scale), enter: (*suite).enterMemory, rivals: inMemory},
		{name: "memory/float32", title: "In memory, float32 squares", workloads: squares(blocks.Float32, cfg.scale), enter: (*suite).enterMemory, rivals: inMemory},
		{name: "memory/thin", title: "In memory, thin shapes", workloads: thin, enter: (*suite).enterMemory, rivals: inMemory},
		{name: "tiny", title: "A tiny job through the command line", workloads: []workload{square(10, blocks.Float64)}, enter: (*suite).enterDriver},
		clusterSection(table),
		sparkSection(table),
		jobsSection(cfg.scale),
		pageRankSection(cfg.scale),
	}
	all = append(all, s3Sections(cfg.scale)...)
	all = append(all, selfSections(cfg.scale)...)
	all = append(all, section{
		name: "large", title: "File to file, odd shapes at ten times the size",
		workloads: large, enter: (*suite).enterFiles, rivals: onFiles, admit: fitsInMemory,
	})

	var chosen []section
	for _, sec := range all {
		sec.workloads = slices.DeleteFunc(slices.Clone(sec.workloads), func(w workload) bool { return !cfg.filter.MatchString(sec.id(w)) })
		if len(sec.workloads) > 0 {
			chosen = append(chosen, sec)
		}
	}
	return chosen
}
