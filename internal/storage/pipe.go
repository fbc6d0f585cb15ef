package storage

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"
)

// Standard is the path that stands for stdin or stdout.
const Standard = "-"

// IsPrivate reports whether path means something only to this process, or can
// be read only once: stdin, a pipe or a file descriptor.
func IsPrivate(files FS, path string) bool {
	return path == Standard || path == "/dev/stdin" || isDescriptor(path) || isFIFO(files, path)
}

func isFIFO(files FS, path string) bool {
	info, err := files.Stat(path)
	return err == nil && info.Mode()&fs.ModeNamedPipe != 0
}

// OpenPrivate opens a path for which IsPrivate holds. It copies a pipe to its
// end into ScratchDir(scratch), and inputs that are open on one pipe at the same
// time share that copy.
func OpenPrivate(ctx context.Context, path, scratch string) (*Input, error) {
	origin := &Input{files: Local, path: path}
	stat := func() (os.FileInfo, error) { return os.Stat(path) }
	var stdin *os.File
	if path == Standard || path == "/dev/stdin" {
		stdin = os.Stdin
		origin.path, stat = "stdin", stdin.Stat
		// A redirected file is read in place, from where the shell left it.
		if info, err := stat(); err == nil && info.Mode().IsRegular() {
			if from, err := stdin.Seek(0, io.SeekCurrent); err == nil {
				origin.size, origin.opened, origin.stat = max(0, info.Size()-from), info, stat
				origin.data = io.NewSectionReader(stdin, from, origin.size)
				return origin, nil
			}
		}
	} else if !isFIFO(Local, path) {
		return Open(path)
	}
	identity, err := stat()
	if err != nil {
		return nil, Describe("read", origin.path, err)
	}
	p := joinPipe(identity, func(p *pipe) {
		p.spool = NewSpool(scratch)
		// Neither opening nor reading a pipe can be cancelled. An abandoned copy
		// ends with its next write, as the spool is closed by then.
		go func() {
			defer close(p.copied)
			p.copy, p.err = copyPipe(context.WithoutCancel(ctx), p.spool, origin, stdin)
		}()
	})
	select {
	case <-p.copied:
		err = p.err
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		_ = p.Close()
		return nil, err
	}
	in := *p.copy
	in.path, in.owned = origin.path, []io.Closer{p}
	return &in, nil
}

// copyPipe copies r or, if that is nil, the named pipe that origin stands for.
func copyPipe(ctx context.Context, spool *Spool, origin *Input, r *os.File) (_ *Input, err error) {
	if r == nil {
		if r, err = os.Open(origin.path); err != nil {
			return nil, Describe("read", origin.path, err)
		}
		defer r.Close() //nolint:errcheck // Reads report all that can go wrong.
	}
	copied, err := spool.Copy(ctx, origin, r)
	if err == nil && copied.Size() == 0 {
		return nil, fmt.Errorf("%s is empty", origin.path)
	}
	return copied, err
}

// pipe is the copy of a pipe, for as long as it has users.
type pipe struct {
	identity os.FileInfo
	users    int
	spool    *Spool

	copied chan struct{}
	copy   *Input
	err    error
}

// The pipes belong to the process, and so does this list of them.
var (
	pipesMutex sync.Mutex
	pipes      []*pipe
)

// joinPipe adds a user to a pipe, and calls start if that is the first.
func joinPipe(identity os.FileInfo, start func(*pipe)) *pipe {
	pipesMutex.Lock()
	defer pipesMutex.Unlock()
	i := slices.IndexFunc(pipes, func(p *pipe) bool { return os.SameFile(p.identity, identity) })
	if i < 0 {
		i, pipes = len(pipes), append(pipes, &pipe{identity: identity, copied: make(chan struct{})})
		start(pipes[i])
	}
	pipes[i].users++
	return pipes[i]
}

// Close takes one user away.
func (p *pipe) Close() error {
	pipesMutex.Lock()
	defer pipesMutex.Unlock()
	if p.users--; p.users > 0 {
		return nil
	}
	pipes = slices.DeleteFunc(pipes, func(other *pipe) bool { return other == p })
	return p.spool.Close()
}
