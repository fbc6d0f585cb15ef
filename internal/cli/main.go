// Package cli owns what is alike in all of mapmm's programs: signals, exit
// statuses, the one-line error, typed flags and their MAPMM_* variables.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/mapmm/mapmm/internal/memory"
)

// The exit statuses.
const (
	Done        = 0
	Failed      = 1
	WrongUsage  = 2
	Interrupted = 130
)

type usageError struct{ error }

// Usage marks an error as a fault of the command line itself, whatever the
// files hold. It returns nil for nil.
func Usage(err error) error {
	if err == nil {
		return nil
	}
	return usageError{err}
}

// Usagef is Usage of fmt.Errorf.
func Usagef(format string, args ...any) error { return Usage(fmt.Errorf(format, args...)) }

// Main runs the command that os.Args names, reports its error on one line, and
// returns the exit status. The command's context ends on SIGINT, SIGTERM or SIGHUP.
func Main(root *cobra.Command) int {
	// This takes some files to find out, and is ready by the time that a job asks.
	go memory.Machine()
	ctx := watchSignals()
	root.SilenceErrors, root.SilenceUsage = true, true
	err := root.ExecuteContext(ctx)
	status := Failed
	switch {
	case err == nil:
		return Done
	case ctx.Err() != nil:
		status, err = Interrupted, errors.New("interrupted; no file was changed")
	case errors.As(err, new(usageError)):
		status = WrongUsage
	}
	fmt.Fprintf(os.Stderr, "%s: %s\n", root.Name(), Printable(withoutSecrets(err.Error())))
	return status
}

// withoutSecrets is for a message that repeats an argument with a login in its URL.
func withoutSecrets(message string) string {
	message = regexp.MustCompile(`(://)[^\s/:]*:\S*@`).ReplaceAllString(message, "$1***@")
	return regexp.MustCompile(`(?i)([?&]password=)[^\s&]*`).ReplaceAllString(message, "$1***")
}

// echoTime is how long more signals count as the first one again: timeout(1)
// and others signal both a process and its group.
const echoTime = time.Second

func watchSignals() context.Context {
	// Dying of a closed pipe would leave temporary files behind.
	signal.Ignore(syscall.SIGPIPE)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	// Asking for SIGHUP would undo nohup.
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		<-signals
		cancel()
		first := time.Now()
		for again := range signals {
			if again == os.Interrupt && time.Since(first) > echoTime {
				os.Exit(Interrupted)
			}
		}
	}()
	return ctx
}

// Version returns the version that the go command stamped into the program.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
