package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"github.com/mapmm/mapmm/internal/cli"
	"github.com/mapmm/mapmm/mapmm"
)

const (
	// barDelay keeps a short job from flashing a bar.
	barDelay    = 400 * time.Millisecond
	barInterval = 100 * time.Millisecond
	logInterval = 10 * time.Second
	barCells    = 20
)

// watched calls job with the options that the flags give, and shows its progress on stderr.
func watched[T any](s *settings, job func(mapmm.Options) (T, error)) (T, error) {
	if s.Quiet {
		return job(s.options)
	}
	m := startMeter(os.Stderr, func() int {
		width, _, _ := term.GetSize(int(os.Stderr.Fd()))
		return width
	})
	opts := s.options
	opts.Progress = m.update
	done, err := job(opts)
	m.stop()
	if s.Verbose && err == nil {
		fmt.Fprint(os.Stderr, m.timings())
	}
	return done, err
}

// stage is the progress of a stage, and the time that it has taken.
type stage struct {
	mapmm.Progress
	began, updated time.Time
}

// meter shows progress: as a bar on a terminal, and else as an occasional line.
// It writes from a goroutine of its own, so a slow terminal never holds up the job.
type meter struct {
	out io.Writer
	// width returns the columns of the terminal, or 0 if out is not one.
	width   func() int
	done    chan struct{}
	drawing sync.WaitGroup

	mu sync.Mutex
	// stages starts with a blank one, which gives the first its starting time.
	stages []stage
}

func startMeter(out io.Writer, width func() int) *meter {
	m := &meter{out: out, width: width, done: make(chan struct{}), stages: []stage{{updated: time.Now()}}}
	if width() > 0 {
		m.drawing.Go(m.drawBar)
	} else {
		m.drawing.Go(m.writeLog)
	}
	return m
}

// stop returns once the bar is cleared.
func (m *meter) stop() {
	close(m.done)
	m.drawing.Wait()
}

func (m *meter) update(p mapmm.Progress) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if last := m.stages[len(m.stages)-1]; p.Stage != last.Stage || p.Name != last.Name || p.Fraction < last.Fraction {
		// A stage first reports when some of it is done, but it began when the last one ended.
		m.stages = append(m.stages, stage{began: last.updated})
	}
	current := &m.stages[len(m.stages)-1]
	current.Progress, current.updated = p, time.Now()
}

// sleep waits, and then returns the current stage. It returns false once the meter is stopped.
func (m *meter) sleep(d time.Duration) (stage, bool) {
	select {
	case <-m.done:
		return stage{}, false
	case <-time.After(d):
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.stages[len(m.stages)-1], true
}

func (m *meter) writeLog() {
	for s, ok := m.sleep(logInterval); ok; s, ok = m.sleep(logInterval) {
		if s.Stage != "" {
			_, _ = fmt.Fprintf(m.out, "%s: %s\n", s.title(), s.status())
		}
	}
}

func (m *meter) drawBar() {
	// Spaces erase on every terminal. The last column is left alone, as writing to it may wrap.
	erase := ""
	for s, ok := m.sleep(barDelay); ok; s, ok = m.sleep(barInterval) {
		if columns := m.width() - 1; s.Stage != "" && columns > 0 {
			erase = "\r" + strings.Repeat(" ", columns) + "\r"
			filled := int(s.Fraction * barCells)
			line := fmt.Sprintf("[%-*s] %s, %s", barCells, strings.Repeat("=", filled), s.status(), s.title())
			_, _ = io.WriteString(m.out, erase+clip(line, columns))
		}
	}
	if erase != "" {
		_, _ = io.WriteString(m.out, erase)
	}
}

// clip cuts a line to fit in so many columns, even if all that may be wide is.
func clip(line string, columns int) string {
	const firstWide = 0x1100
	for at, r := range line {
		if columns--; r >= firstWide {
			columns--
		}
		if columns < 0 {
			return line[:at]
		}
	}
	return line
}

func (s stage) title() string {
	return strings.TrimSpace(string(s.Stage) + " " + cli.Printable(s.Name))
}

func (s stage) seconds() float64 { return s.updated.Sub(s.began).Seconds() }

// status gives the share that is done, the rate and the time left. They are as of
// the last report, so that they do not drift while long tasks are under way.
func (s stage) status() string {
	text := fmt.Sprintf("%d%%", int(100*s.Fraction))
	seconds := s.seconds()
	if s.Fraction == 0 || s.Fraction == 1 || seconds == 0 {
		return text
	}
	if s.Bytes > 0 {
		text += fmt.Sprintf(", %s/s", humanize.IBytes(uint64(float64(s.Bytes)*s.Fraction/seconds)))
	}
	const longest = 1e9 // In seconds, which a Duration can hold.
	left := min(longest, seconds*(1-s.Fraction)/s.Fraction)
	return fmt.Sprintf("%s, %s left", text, time.Duration(left+0.999)*time.Second)
}

// timings lists the stages of a meter that has stopped.
func (m *meter) timings() string {
	var out strings.Builder
	for _, s := range m.stages[1:] {
		fmt.Fprintf(&out, "%s took %s\n", s.title(), secondsText(s.seconds()))
	}
	return out.String()
}
