package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// environment is a Python installation that holds peers.
type environment struct {
	name string
	// flag names an existing interpreter, which should have the contents.
	flag, contents string
	// script is the file in python/ that answers requests.
	script   string
	packages []string
}

// environments are apart because one installation has one BLAS.
var environments = []environment{
	{"OpenBLAS", "python", "NumPy on OpenBLAS, SciPy, threadpoolctl, polars, pyarrow, scikit-learn and zarr-python", "serve.py", []string{"libblas=*=*openblas", "polars", "pyarrow", "scikit-learn", "zarr"}},
	{"MKL", "mkl-python", "NumPy on MKL, SciPy, threadpoolctl and sparse_dot_mkl", "serve.py", []string{"libblas=*=*mkl", "sparse_dot_mkl"}},
}

var commonPackages = []string{"python", "numpy", "scipy", "threadpoolctl"}

// key is the environment's name in --peers, and threadpoolctl's for its BLAS.
func (e environment) key() string { return strings.ToLower(e.name) }

func namesOf(list []environment) (names []string) {
	for _, env := range list {
		names = append(names, env.name)
	}
	return names
}

// interpreter returns the environment's Python, which it installs if need be.
func (s *suite) interpreter(ctx context.Context, env environment) (string, error) {
	if given := *s.interpreters[env.name]; given != "" {
		return given, nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	prefix := filepath.Join(cache, "mapmm", "bench", env.key())
	python := filepath.Join(prefix, "bin", "python")
	if runtime.GOOS == "windows" {
		python = filepath.Join(prefix, "python.exe")
	}
	// The record is written last, so an interrupted or outdated installation is made again.
	packages := slices.Concat(commonPackages, env.packages)
	record, wanted := filepath.Join(prefix, "packages.txt"), strings.Join(packages, "\n")
	if installed, _ := os.ReadFile(record); string(installed) == wanted {
		return python, nil
	}
	s.logf("installing %s into %s", env.contents, prefix)
	if err := os.RemoveAll(prefix); err != nil {
		return "", err
	}
	args := []string{"create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"}
	install := exec.CommandContext(ctx, "micromamba", append(args, packages...)...)
	install.Stdout, install.Stderr = s.log, s.log
	if err := install.Run(); err != nil {
		return "", fmt.Errorf("micromamba could not install it: %w", err)
	}
	return python, os.WriteFile(record, []byte(wanted), 0o666)
}
