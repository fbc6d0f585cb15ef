package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const (
	// clusterWorkers is WORKERS of python/remote.py.
	clusterWorkers = 2
	joinTimeout    = 30 * time.Second
)

// daemons is a cluster of one-thread workers on loopback.
type daemons struct {
	// flags point a driver at the cluster.
	flags     []string
	processes []*exec.Cmd
}

// workerProgram builds the worker, unless one was given.
func (s *suite) workerProgram(ctx context.Context) (string, error) {
	if s.worker != "" {
		return s.worker, nil
	}
	return filepath.Join(s.tools, "worker"), s.build(ctx, "cmd/worker")
}

// startDaemons returns once the workers know each other. The caller stops them, even after an error.
func (s *suite) startDaemons(ctx context.Context) (*daemons, error) {
	d := &daemons{}
	worker, err := s.workerProgram(ctx)
	if err != nil {
		return d, err
	}
	key := filepath.Join(s.tools, "cluster.key")
	if _, err := output(ctx, s.driver, "keygen", key); err != nil {
		return d, err
	}
	args := []string{"--listen", "127.0.0.1:0", "--threads", "1", "--data-dir", s.folder, "--key-file", key, "--json"}
	for i := range clusterWorkers {
		address, err := d.start(exec.CommandContext(ctx, worker, args...))
		if err != nil {
			return d, err
		}
		if i == 0 {
			args, d.flags = append(args, "--join", address), []string{"--cluster", address, "--key-file", key}
		}
	}
	return d, d.awaitAll(ctx, s.driver)
}

// start returns the address at which a worker listens.
func (d *daemons) start(worker *exec.Cmd) (string, error) {
	log, err := worker.StderrPipe()
	if err != nil {
		return "", err
	}
	if err := worker.Start(); err != nil {
		return "", err
	}
	d.processes = append(d.processes, worker)
	var said strings.Builder
	for lines := bufio.NewScanner(log); lines.Scan(); {
		var entry struct{ Msg, Address string }
		if json.Unmarshal(lines.Bytes(), &entry) == nil && entry.Msg == "listening" {
			go func() { _, _ = io.Copy(io.Discard, log) }() // A full pipe would block the worker.
			return entry.Address, nil
		}
		said.WriteString("\n" + lines.Text())
	}
	return "", fmt.Errorf("a worker ended before it listened:%s", &said)
}

func (d *daemons) awaitAll(ctx context.Context, driver string) error {
	for start := time.Now(); time.Since(start) < joinTimeout; time.Sleep(20 * time.Millisecond) {
		out, err := output(ctx, driver, append([]string{"status", "--json"}, d.flags...)...)
		if err != nil {
			return err
		}
		var status struct{ Workers []struct{} }
		if err := json.Unmarshal(out, &status); err != nil || len(status.Workers) == clusterWorkers {
			return err
		}
	}
	return fmt.Errorf("the workers did not find each other in %v", joinTimeout)
}

func (d *daemons) stop() {
	for _, worker := range d.processes {
		// They have no job, and the suite removes their folder.
		_ = worker.Process.Kill()
		_ = worker.Wait()
	}
}

// output returns what a command prints, or an error with its messages.
func output(ctx context.Context, name string, args ...string) ([]byte, error) {
	command := exec.CommandContext(ctx, name, args...)
	var messages strings.Builder
	command.Stderr = &messages
	out, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w\n%s", filepath.Base(name), args[0], err, &messages)
	}
	return out, nil
}
