package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"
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
		p := s.startIfWanted(ctx, env)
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
		if err := s.runSection(ctx, sec, &rep); err != nil {
			return rep, err
		}
	}
	return rep, nil
}

func (s *suite) runSection(ctx context.Context, sec section, rep *report) (err error) {
	if sec.floors && rep.Rates == nil {
		if rep.Rates, err = measureRates(ctx, s.folder, s.scale); err != nil {
			return fmt.Errorf("measuring the machine: %w", err)
		}
	}
	if sec.begin != nil {
		defer sec.end(s)
		facts, err := sec.begin(ctx, s)
		if err != nil {
			return fmt.Errorf("%s: %w", sec.name, err)
		}
		rep.Setup = append(rep.Setup, facts...)
	}
	rep.Tables = append(rep.Tables, table{Name: sec.name, Title: sec.title})
	tab := &rep.Tables[len(rep.Tables)-1]
	for _, w := range sec.workloads {
		start := time.Now()
		r, err := s.runWorkload(ctx, sec, w)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", sec.id(w), err)
		}
		if sec.floors {
			r.Floor = rep.Rates.floor(r)
		}
		tab.add(r, sec.rivals)
		s.logf("%-22s %s (took %.0f s)", sec.id(w), r.summary(), time.Since(start).Seconds())
	}
	return nil
}

func (s *suite) runWorkload(ctx context.Context, sec section, w workload) (row, error) {
	in := s.nameInputs("", w)
	var refusal error
	if sec.admit != nil {
		refusal = sec.admit(w)
	}
	if refusal == nil {
		if err := s.makeInputs(in); err != nil {
			return row{}, err
		}
	}
	contenders, err := sec.enter(s, in)
	if err != nil {
		return row{}, err
	}
	for i, c := range contenders {
		contenders[i].absent = cmp.Or(refusal, c.absent)
	}
	r := row{Workload: w, Flops: in.flops, InputBytes: fileSize(in.A) + fileSize(in.B), Results: race(ctx, contenders, s.rounds)}
	for _, p := range s.running() {
		err = errors.Join(err, p.call(request{Op: "release"}, nil))
	}
	return r, errors.Join(err, in.remove())
}
