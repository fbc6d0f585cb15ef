package main

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/mapmm/mapmm/blocks"
)

//go:embed python/*.py
var scripts embed.FS

// python is a long-lived process that runs one of the scripts in python/.
type python struct {
	name string
	// absent says why there is no process.
	absent   error
	versions string

	process  *exec.Cmd
	requests io.WriteCloser
	replies  *json.Decoder
}

// request names a method of Peer in serve.py, and holds its arguments.
type request struct {
	Op       string      `json:"op"`
	Case     *inputs     `json:"case,omitempty"`
	Workload *workload   `json:"workload,omitempty"`
	Seed     *uint64     `json:"seed,omitempty"`
	Least    float64     `json:"least,omitempty"`
	Type     blocks.Type `json:"dtype,omitempty"`
	Shape    []int64     `json:"shape,omitempty"`
}

func (s *suite) startIfWanted(ctx context.Context, env environment) *python {
	if !s.wants(env.name) {
		return &python{name: env.name, absent: errNotChosen}
	}
	return s.startPython(ctx, env)
}

func (s *suite) startPython(ctx context.Context, env environment) *python {
	p := &python{name: env.name}
	interpreter, err := s.interpreter(ctx, env)
	if err == nil {
		p.process = exec.CommandContext(ctx, interpreter, filepath.Join(s.tools, "python", env.script))
		p.process.Env, p.process.Stderr = peerEnvironment(os.Environ()), s.log
		err = p.start(env)
	}
	if p.absent = err; err != nil {
		s.logf("%s is not run: %v", env.name, err)
	}
	return p
}

// peerEnvironment lets BLAS pick its own kernel, and gives it as many threads as mapmm has.
func peerEnvironment(variables []string) []string {
	variables = slices.DeleteFunc(variables, func(v string) bool {
		return strings.HasPrefix(v, "OPENBLAS_CORETYPE=") || strings.HasPrefix(v, "OPENBLAS_L2_SIZE=")
	})
	for _, library := range []string{"OMP", "OPENBLAS", "MKL"} {
		variables = append(variables, fmt.Sprintf("%s_NUM_THREADS=%d", library, runtime.GOMAXPROCS(0)))
	}
	return variables
}

func (p *python) start(env environment) (err error) {
	if p.requests, err = p.process.StdinPipe(); err != nil {
		return err
	}
	replies, err := p.process.StdoutPipe()
	if err != nil {
		return err
	}
	p.replies = json.NewDecoder(replies)
	if err := p.process.Start(); err != nil {
		return err
	}
	var about struct{ BLAS, Versions string }
	err = p.call(request{Op: "describe"}, &about)
	if err == nil && about.BLAS != "" && about.BLAS != env.key() {
		err = fmt.Errorf("the NumPy of %s is on %s", p.process.Path, about.BLAS)
	}
	if p.versions = about.Versions; err != nil {
		p.stop()
	}
	return err
}

// call sends a request, and decodes the reply into what value points to, if anything.
func (p *python) call(req request, value any) error {
	reply := struct {
		Value any
		Error string
	}{Value: value}
	err := json.NewEncoder(p.requests).Encode(req)
	if err == nil {
		err = p.replies.Decode(&reply)
	}
	if err != nil {
		return fmt.Errorf("%s has stopped answering: %w", p.process.Path, err)
	}
	if reply.Error != "" {
		return errors.New(reply.Error)
	}
	return nil
}

func (p *python) stop() {
	// The end of its input ends it, and call has reported any earlier failure.
	_ = p.requests.Close()
	_ = p.process.Wait()
}
