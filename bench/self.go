package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/mapmm/mapmm/mapmm"
)

// The runs that mapmm is compared with in the sections on itself.
const (
	oneThread = "one thread"
	tenfold   = "ten times the size"
	uncapped  = "default cap"
)

func selfSections(scale float64) []section {
	var table, tenths, capped []workload
	for _, w := range workloads {
		table, tenths = append(table, w.scaled(scale)), append(tenths, w.scaled(scale/10))
		capped = append(capped, w.tenTimesTheLeastCap().scaled(scale))
	}
	capped = append(capped, largeSparseB(scale)...)
	against := func(run string) []rival { return []rival{{run, []string{run}}} }
	disk := &onDisk{}
	return []section{
		{name: "self/threads", title: "Two threads against one (target: 1.8× or more)", workloads: table, enter: (*suite).enterThreads, rivals: against(oneThread)},
		{name: "self/growth", title: "Ten times the size (target: 11× or less)", workloads: tenths, enter: (*suite).enterGrowth, rivals: against(tenfold)},
		{name: "self/cap", title: "A cap of a tenth of the input, or the least cap (target: 0.77× or more)", workloads: capped, enter: (*suite).enterCap, rivals: against(uncapped)},
		{
			name: "self/disk", title: "Out of core: the same cap, on a disk, with no input cached", workloads: capped[:1],
			enter: (*suite).enterDisk, rivals: against(uncapped), admit: canEvict, begin: disk.move, end: disk.leave,
		},
	}
}

// tenTimesTheLeastCap grows a workload until a tenth of its input is a cap that mapmm takes,
// unless that would more than treble it.
func (w workload) tenTimesTheLeastCap() workload {
	if factor := 10.01 * mapmm.MinMemory / w.inputBytes(); factor > 1 && factor <= 3 {
		return w.scaled(factor)
	}
	return w
}

func threadsFlag(threads int) string { return fmt.Sprint("--threads=", threads) }

func (s *suite) enterThreads(in *inputs) ([]contender, error) {
	return []contender{s.driverContender(in, threadsFlag(2)), s.driverContender(in, threadsFlag(1)).named(oneThread)}, nil
}

func (s *suite) enterGrowth(in *inputs) (_ []contender, err error) {
	in.larger = s.nameInputs("larger-", in.workload.tenfold())
	return []contender{s.driverContender(in), s.driverContender(in.larger).named(tenfold)}, s.makeInputs(in.larger)
}

func (s *suite) enterCap(in *inputs) ([]contender, error) {
	flag := fmt.Sprintf("--memory=%dMiB", max((fileSize(in.A)+fileSize(in.B))/10, mapmm.MinMemory)>>20)
	capped := s.driverContender(in, flag)
	capped.prepare = func(r *result) error {
		r.Variant = flag
		return nil
	}
	return []contender{capped, s.driverContender(in).named(uncapped)}, nil
}

func (s *suite) enterDisk(in *inputs) ([]contender, error) {
	contenders, err := s.enterCap(in)
	for i, c := range contenders {
		contenders[i].round = func(ctx context.Context) (sample, error) {
			if err := s.judge.call(request{Op: "evict", Case: in}, nil); err != nil {
				return sample{}, err
			}
			return c.round(ctx)
		}
	}
	return contenders, err
}

func canEvict(workload) error {
	if runtime.GOOS != "linux" {
		return errors.New("only on Linux can the suite drop a file from the cache")
	}
	return nil
}

// onDisk moves the suite's folder to --disk for one section.
type onDisk struct{ home, folder string }

func (d *onDisk) move(_ context.Context, s *suite) (_ []fact, err error) {
	d.home = s.folder
	if d.folder, err = os.MkdirTemp(s.disk, "mapmm-bench-"); err != nil {
		return nil, fmt.Errorf("--disk: %w", err)
	}
	s.folder = d.folder
	return []fact{{"Disk", s.disk}}, nil
}

func (d *onDisk) leave(s *suite) {
	s.folder = d.home
	if err := os.RemoveAll(d.folder); err != nil {
		s.logf("%v", err)
	}
}
