package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/mapmm/mapmm/internal/kernel"
	"github.com/mapmm/mapmm/internal/memory"
)

// fact is a line of the report's account of hardware and versions.
type fact struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

func (s *suite) describe(ctx context.Context) []fact {
	kernelName := "unknown"
	if set, err := kernel.Best[float64](); err == nil {
		kernelName = set.Name()
	}
	facts := []fact{
		{"Machine", fmt.Sprintf("%s, %d threads, %s, %s/%s", cpuModel(), runtime.GOMAXPROCS(0),
			humanize.IBytes(uint64(memory.Machine())), runtime.GOOS, runtime.GOARCH)},
		{"Files", s.data},
		{ours, fmt.Sprintf("commit %s, %s, kernel %q", answer(ctx, "git", "describe", "--always", "--dirty"), runtime.Version(), kernelName)},
	}
	for _, p := range s.pythons {
		facts = append(facts, p.fact())
	}
	facts = append(facts, fact{gonumPeer, answer(ctx, "go", "list", "-m", "-f", "{{.Version}}", "gonum.org/v1/gonum")})
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "MAPMM_") {
			facts = append(facts, fact{name, "is set, which may change mapmm's defaults"})
		}
	}
	return facts
}

func (p *python) fact() fact {
	if p.absent != nil {
		return fact{p.name, "not run: " + p.absent.Error()}
	}
	return fact{p.name, p.versions}
}

// answer returns what a command prints.
func answer(ctx context.Context, name string, args ...string) string {
	out, err := exec.CommandContext(ctx, name, args...).Output()
	if err != nil {
		return "unknown"
	}
	return strings.TrimSpace(string(out))
}

// cpuModel gives the family and model too, as virtual machines often have only a brand for a name.
func cpuModel() string {
	info, _ := os.ReadFile("/proc/cpuinfo")
	found := regexp.MustCompile(`cpu family\s*: (.*)\nmodel\s*: (.*)\nmodel name\s*: (.*)`).FindSubmatch(info)
	if found == nil {
		return "unnamed CPU"
	}
	return fmt.Sprintf("%s (family %s, model %s)", found[3], found[1], found[2])
}
