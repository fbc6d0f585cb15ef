package main

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// config is what the flags ask for.
type config struct {
	filter       *regexp.Regexp
	list         bool
	rounds       int
	scale        float64
	seed         uint64
	peers        []string
	interpreters map[string]*string // Existing interpreters, by environment.
	driver       string
	worker       string
	data         string
	disk         string
	jsonPath     string
	chartPath    string
	savedPath    string
}

const usage = `Usage: go run ./bench [flags]

Times mapmm beside its peers, checks every timed result, and prints Markdown.
Run it on an idle machine. "go doc ./bench" gives the method.

`

func parseFlags(args []string, log io.Writer) (config, error) {
	cfg := config{interpreters: map[string]*string{}}
	flags := pflag.NewFlagSet("bench", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.Usage = func() { _, _ = io.WriteString(log, usage+flags.FlagUsages()) }
	filter := flags.String("run", "", "run only the workloads whose names match this `regexp`, such as 'file/(tall|wide)'")
	flags.BoolVar(&cfg.list, "list", false, "list the workloads, and run nothing")
	quick := flags.Bool("quick", false, "short for --scale 0.1 --rounds 2")
	flags.IntVar(&cfg.rounds, "rounds", 5, "timed runs of each contender, of which the best counts")
	flags.Float64Var(&cfg.scale, "scale", 1, "multiply the workloads' bytes by this `factor`; below 1, large squares in memory are left out")
	flags.Uint64Var(&cfg.seed, "seed", 0, "seed of the odd shapes and of all values (default: a fresh one, which is printed)")
	flags.StringVar(&cfg.data, "data", folderOrTemp("/dev/shm"), "`folder` for inputs and outputs; at scale 1 it needs 2 GB, and 20 GB for large/")
	flags.StringVar(&cfg.disk, "disk", folderOrTemp("/var/tmp"), "`folder` on a real disk for self/disk; it needs 2 GB at scale 1")
	known := []string{gonumPeer}
	for _, env := range slices.Concat(environments, frameworks, []environment{searcher}) {
		known = append(known, env.key())
	}
	flags.StringSliceVar(&cfg.peers, "peers", known, "the peers to time")
	for _, env := range slices.Concat(environments, frameworks, []environment{searcher}) {
		cfg.interpreters[env.name] = flags.String(env.flag, "", "`path` of a Python with "+env.contents+" (default: install one)")
	}
	flags.StringVar(&cfg.driver, "driver", "", "`path` of the driver to time (default: build it)")
	flags.StringVar(&cfg.worker, "worker", "", "`path` of the worker to time (default: build it)")
	flags.StringVar(&cfg.jsonPath, "json", "", "also write the report, with every round, to this `file`")
	flags.StringVar(&cfg.chartPath, "chart", "", "also draw the ratios of file/ and cluster/ in this .svg or .png `file`")
	flags.StringVar(&cfg.savedPath, "from", "", "run nothing, and take the report from this `file` that --json wrote")
	err := flags.Parse(args)
	if err != nil {
		return cfg, err
	}

	if *quick && !flags.Changed("scale") {
		cfg.scale = 0.1
	}
	if *quick && !flags.Changed("rounds") {
		cfg.rounds = 2
	}
	if !flags.Changed("seed") {
		cfg.seed = rand.Uint64N(1e6)
	}
	for _, peer := range cfg.peers {
		if !slices.Contains(known, peer) {
			return cfg, fmt.Errorf("--peers: %q is not one of %s", peer, strings.Join(known, ", "))
		}
	}
	switch {
	case flags.NArg() > 0:
		return cfg, fmt.Errorf("unexpected argument %q: choose workloads with --run", flags.Arg(0))
	case cfg.chartPath != "" && !slices.Contains(chartFormats, filepath.Ext(cfg.chartPath)):
		return cfg, errors.New("--chart: the name must end in .svg or .png")
	case cfg.rounds < 1:
		return cfg, errors.New("--rounds must be at least 1")
	case !(cfg.scale > 0 && cfg.scale <= 1e4):
		return cfg, errors.New("--scale must be above 0 and at most 10000")
	}
	if cfg.filter, err = regexp.Compile(*filter); err != nil {
		return cfg, fmt.Errorf("--run: %w", err)
	}
	return cfg, nil
}

// wants reports whether a peer is to be timed.
func (c config) wants(peer string) bool { return slices.Contains(c.peers, strings.ToLower(peer)) }

func folderOrTemp(folder string) string {
	if _, err := os.Stat(folder); err != nil {
		return os.TempDir()
	}
	return folder
}
