package main

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const module = "github.com/mapmm/mapmm"

// buildPrograms builds the stopwatch and, unless one was given, the driver.
func (s *suite) buildPrograms(ctx context.Context) error {
	args := []string{"build", "-o", s.tools, module + "/bench/stopwatch"}
	if s.driver == "" {
		args = append(args, module+"/cmd/driver")
		s.driver = filepath.Join(s.tools, "driver")
	}
	if out, err := exec.CommandContext(ctx, "go", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("building the driver, which needs the project's folder: %w\n%s", err, out)
	}
	return nil
}

// enterDriver enters the command line alone.
func (s *suite) enterDriver(in *inputs) ([]contender, error) {
	return []contender{s.driverContender(in)}, nil
}

// enterFiles enters the command line, and each Python peer with its fastest variant.
func (s *suite) enterFiles(in *inputs) ([]contender, error) {
	contenders := []contender{s.driverContender(in)}
	for _, p := range s.pythons {
		contenders = append(contenders, pythonContender(p, in))
	}
	return contenders, nil
}

func pythonContender(p *python, in *inputs) contender {
	return contender{
		name:    p.name,
		absent:  p.absent,
		prepare: func(r *result) error { return p.call(request{Op: "tune", Case: in}, r) },
		round: func(context.Context) (got sample, err error) {
			err = p.call(request{Op: "time_files", Case: in}, &got.Seconds)
			got.OutputBytes = fileSize(in.C)
			return got, err
		},
	}
}

func (s *suite) driverContender(in *inputs, flags ...string) contender {
	return contender{name: ours, round: func(context.Context) (got sample, err error) {
		if err := remove(in.C); err != nil {
			return got, err
		}
		// No context: killing the stopwatch would leave the driver running.
		command := exec.Command(filepath.Join(s.tools, "stopwatch"), slices.Concat([]string{s.driver}, in.arguments(), flags)...)
		var messages strings.Builder
		command.Stderr = &messages
		out, err := command.Output()
		if err != nil {
			return got, fmt.Errorf("the driver failed: %s", cmp.Or(strings.TrimSpace(messages.String()), err.Error()))
		}
		if _, err := fmt.Sscan(string(out), &got.Seconds, &got.PeakBytes); err != nil {
			return got, err
		}
		got.OutputBytes = fileSize(in.C)
		return got, s.checkDriver(in)
	}}
}
