package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/mapmm/mapmm/internal/storage"
)

// suite is one run: its folders, its programs and its peers' processes.
type suite struct {
	config
	log io.Writer

	tools  string // The folder of built programs and Python scripts.
	folder string // Our own folder under config.data.
	// judge makes the inputs and checks our results.
	judge *python
	// pythons has one entry for each environment.
	pythons []*python
}

// inputs is a workload's files.
type inputs struct {
	A      string `json:"a"`
	B      string `json:"b"`
	C      string `json:"c"`
	Bounds string `json:"bounds"`
	// IsCopy says that C is to hold A itself.
	IsCopy bool `json:"is_copy"`

	workload workload
	flops    float64
}

func (s *suite) open(ctx context.Context) (err error) {
	if s.folder, err = os.MkdirTemp(s.data, "mapmm-bench-"); err != nil {
		return fmt.Errorf("--data: %w", err)
	}
	if s.tools, err = os.MkdirTemp("", "mapmm-bench-tools-"); err != nil {
		return err
	}
	if err := os.CopyFS(s.tools, scripts); err != nil {
		return err
	}
	for _, env := range environments {
		p := &python{name: env.name, absent: errNotChosen}
		if s.wants(env.name) {
			p = s.startPython(ctx, env)
		}
		s.pythons = append(s.pythons, p)
		if s.judge == nil && p.absent == nil {
			s.judge = p
		}
	}
	if s.judge == nil && !s.wants(environments[0].name) {
		s.judge = s.startPython(ctx, environments[0])
	}
	if s.judge == nil || s.judge.absent != nil {
		return errors.New("making inputs and checking results needs NumPy and SciPy: install micromamba, or pass --python")
	}
	return s.buildPrograms(ctx)
}

func (s *suite) close() {
	for _, p := range s.running() {
		p.stop()
	}
	if err := errors.Join(os.RemoveAll(s.folder), os.RemoveAll(s.tools)); err != nil {
		s.logf("%v", err)
	}
}

// running returns the Python processes that have started.
func (s *suite) running() []*python {
	all := slices.Clone(s.pythons)
	if s.judge != nil && !slices.Contains(all, s.judge) {
		all = append(all, s.judge)
	}
	return slices.DeleteFunc(all, func(p *python) bool { return p.absent != nil })
}

func (s *suite) logf(format string, args ...any) { _, _ = fmt.Fprintf(s.log, format+"\n", args...) }

// run returns what it has measured, even with an error.
func (s *suite) run(ctx context.Context, sections []section) (report, error) {
	rep := report{Setup: s.describe(ctx), Seed: s.seed, Scale: s.scale, Rounds: s.rounds}
	for _, sec := range sections {
		var err error
		if sec.floors && rep.Rates == nil {
			if rep.Rates, err = measureRates(ctx, s.folder, s.scale); err != nil {
				return rep, fmt.Errorf("measuring the machine: %w", err)
			}
		}
		rep.Tables = append(rep.Tables, table{Name: sec.name, Title: sec.title})
		tab := &rep.Tables[len(rep.Tables)-1]
		for _, w := range sec.workloads {
			start := time.Now()
			r, err := s.runWorkload(ctx, sec, w)
			if ctx.Err() != nil {
				return rep, context.Cause(ctx)
			}
			if err != nil {
				return rep, fmt.Errorf("%s: %w", sec.id(w), err)
			}
			if sec.floors {
				r.Floor = rep.Rates.floor(r)
			}
			tab.add(r, sec.rivals)
			s.logf("%-22s %s (took %.0f s)", sec.id(w), r.summary(), time.Since(start).Seconds())
		}
	}
	return rep, nil
}

func (s *suite) runWorkload(ctx context.Context, sec section, w workload) (row, error) {
	in := &inputs{
		A:        filepath.Join(s.folder, "a."+w.A.Format),
		B:        filepath.Join(s.folder, "b."+w.B.Format),
		C:        filepath.Join(s.folder, "c."+w.resultFormat()),
		Bounds:   filepath.Join(s.folder, "bounds"),
		IsCopy:   w.Copy != "",
		workload: w,
	}
	if err := s.judge.call(request{Op: "make", Case: in, Workload: &w, Seed: &s.seed}, &in.flops); err != nil {
		return row{}, fmt.Errorf("making the inputs: %w", err)
	}
	contenders, err := sec.enter(s, in)
	if err != nil {
		return row{}, err
	}
	r := row{Workload: w, Flops: in.flops, InputBytes: fileSize(in.A) + fileSize(in.B), Results: race(ctx, contenders, s.rounds)}
	for _, p := range s.running() {
		err = errors.Join(err, p.call(request{Op: "release"}, nil))
	}
	for _, path := range []string{in.A, in.A + storage.MetadataSuffix, in.B, in.C, in.C + storage.MetadataSuffix, in.Bounds} {
		err = errors.Join(err, remove(path))
	}
	return r, err
}

// fileSize returns 0 for a file that is not there.
func fileSize(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}
