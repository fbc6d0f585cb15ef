package schedule

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/partition"
)

var rewrite = flag.Bool("rewrite", false, "put the actual transcripts in the scripts")

// TestScripts runs each event of a script, and holds the indented lines below it
// to what the scheduler does next. A line such as "add count=2 needs=1" names fields of Task.
func TestScripts(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			script, err := os.ReadFile(path)
			require.NoError(t, err)
			p := player{t: t, Scheduler: New()}
			for line := range strings.Lines(string(script)) {
				if !strings.HasPrefix(line, "  ") {
					p.transcript.WriteString(line)
					p.play(strings.Fields(line))
				}
			}
			if *rewrite {
				require.NoError(t, os.WriteFile(path, []byte(p.transcript.String()), 0o644))
				return
			}
			assert.Equal(t, string(script), p.transcript.String())
		})
	}
}

type player struct {
	*Scheduler
	t          *testing.T
	now        time.Duration
	transcript strings.Builder
}

func (p *player) say(format string, args ...any) {
	fmt.Fprintf(&p.transcript, "  "+format+"\n", args...)
}

func (p *player) play(words []string) {
	if len(words) == 0 || words[0] == "#" {
		return
	}
	fields := map[string]string{}
	for _, word := range words[1:] {
		name, value, _ := strings.Cut(word, "=")
		fields[name] = value
	}
	number := func(name string) int {
		n, _ := strconv.Atoi(fields[name])
		return n
	}
	switch words[0] {
	case "join":
		if id := p.Join(partition.Worker{Zone: fields["zone"], Threads: max(1, number("threads"))}); number("class") != 0 {
			p.Allow(id, Class(number("class")))
		}
	case "add":
		task := Task{Size: 1, Only: Class(number("only")), Yields: Group(number("yields")), Consumes: Group(number("consumes"))}
		if number("needs") != 0 {
			task.Needs = []Group{Group(number("needs"))}
		}
		if _, given := fields["near"]; given {
			task.Near = []WorkerID{WorkerID(number("near"))}
		}
		tasks := make([]Task, max(1, number("count")))
		for i := range tasks {
			tasks[i] = task
		}
		p.Add(tasks)
	case "finish":
		p.say(map[bool]string{true: "committed", false: "ignored"}[p.Finish(AttemptID(number("attempt")), p.now)])
		if p.Done() {
			p.say("done after %d retries", p.Retries())
		}
	case "interrupt":
		require.True(p.t, p.Interrupt(AttemptID(number("attempt"))))
	case "drain":
		p.Drain(WorkerID(number("worker")))
	case "lose":
		p.Lose(WorkerID(number("worker")))
	case "tick":
		p.now += time.Duration(number("ms")) * time.Millisecond
		p.Tick(p.now)
	default:
		p.t.Fatalf("%q is no event", words[0])
	}
	for _, a := range p.Next(p.now) {
		p.say("%s attempt %d: task %d on worker %d", map[bool]string{false: "start", true: "cancel"}[a.Cancel], a.Attempt, a.Task, a.Worker)
	}
}
