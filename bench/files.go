package main

import (
	"bytes"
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
	if s.driver != "" {
		return s.build(ctx, "bench/stopwatch")
	}
	s.driver = filepath.Join(s.tools, "driver")
	return s.build(ctx, "bench/stopwatch", "cmd/driver")
}

// build puts the programs in some of the project's folders among the tools.
func (s *suite) build(ctx context.Context, folders ...string) error {
	args := []string{"build", "-o", s.tools}
	for _, folder := range folders {
		args = append(args, module+"/"+folder)
	}
	if out, err := exec.CommandContext(ctx, "go", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("building %s, which needs the project's folder: %w\n%s", strings.Join(folders, " and "), err, out)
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
		if got, _, err = s.timeProgram(s.driver, slices.Concat(in.arguments(), flags)...); err != nil {
			return got, err
		}
		got.OutputBytes = fileSize(in.C)
		return got, s.checkDriver(in)
	}}
}

// timeProgram runs a program under the stopwatch.
func (s *suite) timeProgram(program string, args ...string) (got sample, printed []byte, err error) {
	// No context: killing the stopwatch would leave the program running.
	command := exec.Command(filepath.Join(s.tools, "stopwatch"), append([]string{program}, args...)...)
	var messages strings.Builder
	command.Stderr = &messages
	out, err := command.Output()
	if err != nil {
		return got, nil, fmt.Errorf("%s failed: %s", filepath.Base(program), cmp.Or(strings.TrimSpace(messages.String()), err.Error()))
	}
	figures, printed, _ := bytes.Cut(out, []byte("\n"))
	_, err = fmt.Sscan(string(figures), &got.Seconds, &got.PeakBytes)
	return got, printed, err
}
