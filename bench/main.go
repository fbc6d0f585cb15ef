package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/pflag"
)

func main() {
	// Our programs are timed as the README installs them.
	_ = os.Setenv("CGO_ENABLED", "0")
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil && !errors.Is(err, pflag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// run writes the tables to out, and its progress to log.
func run(ctx context.Context, args []string, out, log io.Writer) error {
	cfg, err := parseFlags(args, log)
	if err != nil {
		return err
	}
	if cfg.savedPath != "" {
		rep, err := readJSON(cfg.savedPath)
		if err != nil {
			return fmt.Errorf("--from: %w", err)
		}
		return publish(cfg, rep, out)
	}
	chosen := chooseSections(cfg)
	if len(chosen) == 0 {
		return fmt.Errorf("no workload matches %q: see --list", cfg.filter)
	}
	if cfg.list {
		for _, sec := range chosen {
			for _, w := range sec.workloads {
				_, err = fmt.Fprintf(out, "%-22s %s\n", sec.id(w), w.shape())
			}
		}
		return err
	}
	s := &suite{config: cfg, log: log}
	defer s.close()
	if err := s.open(ctx); err != nil {
		return err
	}
	// What was measured is shown even if the run is cut short.
	rep, runErr := s.run(ctx, chosen)
	return errors.Join(runErr, publish(cfg, rep, out))
}

func publish(cfg config, rep report, out io.Writer) error {
	_, err := io.WriteString(out, rep.markdown())
	return errors.Join(err, writeJSON(cfg.jsonPath, rep), writeChart(cfg.chartPath, rep), rep.failures())
}

func readJSON(path string) (rep report, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return rep, err
	}
	if err := json.Unmarshal(text, &rep); err != nil {
		return rep, fmt.Errorf("%s: %w", path, err)
	}
	if !rep.isWhole() {
		return rep, fmt.Errorf("%s is not a report that --json wrote", path)
	}
	return rep, nil
}

func writeJSON(path string, rep report) error {
	if path == "" {
		return nil
	}
	text, err := json.MarshalIndent(rep, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o666)
}
