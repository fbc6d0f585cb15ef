package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// IsOutlet reports whether an output is written from start to end and cannot be
// renamed into place: stdout, a file descriptor, a pipe or a device such as /dev/null.
func IsOutlet(path string) bool {
	if IsStdout(path) || isDescriptor(path) {
		return true
	}
	info, err := os.Stat(path)
	return err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeCharDevice) != 0
}

// IsStdout reports whether an output goes to stdout.
func IsStdout(path string) bool {
	return path == Standard || path == "/dev/stdout" || path == "/dev/fd/1"
}

func isDescriptor(path string) bool {
	clean := filepath.ToSlash(filepath.Clean(path))
	return strings.HasPrefix(clean, "/dev/fd/") || strings.HasPrefix(clean, "/proc/self/")
}

// WriteOutlet lets write fill an outlet. Waiting for the other end of a pipe
// cannot be cancelled, so write may still be at that when ctx has ended the call.
func WriteOutlet(ctx context.Context, path string, write func(io.Writer) error) error {
	done := make(chan error, 1)
	go func() {
		if IsStdout(path) {
			err := write(outlet{os.Stdout, "stdout"})
			// A reader such as head has all that it wants.
			if errors.Is(err, syscall.EPIPE) {
				err = nil
			}
			done <- err
			return
		}
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			done <- Describe("write", path, err)
			return
		}
		done <- errors.Join(write(outlet{file, path}), file.Close())
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

type outlet struct {
	file *os.File
	name string
}

func (o outlet) Write(p []byte) (int, error) {
	n, err := o.file.Write(p)
	if err != nil {
		err = Describe("write", o.name, err)
	}
	return n, err
}

// HangUp ends the wait of whatever reads a named pipe that will not be written.
func HangUp(path string) {
	if !isFIFO(Local, path) {
		return
	}
	// This fails at once if nothing reads it.
	if file, err := os.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK, 0); err == nil {
		_ = file.Close()
	}
}
