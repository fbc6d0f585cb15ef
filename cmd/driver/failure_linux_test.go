package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/mapmm/mapmm/internal/testenv"
)

const interrupted = "interrupted; no file was changed"

// driverAfter runs the driver as "$@" in a shell script.
func (s site) driverAfter(script string, args ...string) *process {
	return newProcess(s.t, s.dir, "sh", append([]string{"-c", script, "sh"}, s.driver(args...).Args...)...)
}

// onSmallDisk runs the driver in a mount namespace in which a folder of the site
// is a tmpfs of 4 MiB. What that holds in the end is copied back to the folder.
func (s site) onSmallDisk(folder string, args ...string) *process {
	inNamespace := func(script string) *process {
		p := s.driverAfter(script, args...)
		p.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		return p
	}
	mount := "mount -t tmpfs -o size=4m tmpfs " + folder
	if err := inNamespace(mount).Run(); err != nil {
		testenv.Missing(s.t, fmt.Sprint("cannot mount a tmpfs in a namespace: ", err))
	}
	return inNamespace(fmt.Sprintf(`set -e; mv %[1]s before; mkdir %[1]s; %[2]s; cp -a before/. %[1]s
		"$@" || status=$?; cp -a %[1]s after; umount %[1]s; rm -r %[1]s before; mv after %[1]s; exit $status`, folder, mount))
}

// outerProduct returns the arguments of a job with small operands and a result of side × side.
func (s site) outerProduct(side int, output string) []string {
	s.driver("generate", fmt.Sprint(side, "x1"), "-o", "A.npy").succeeds()
	return []string{"multiply", "A.npy", "A.npy", "--transpose-b", "--memory", "128MiB", "-o", output}
}

func TestFullOutputDiskLeavesNothing(t *testing.T) {
	forEachFormat(t, func(_ *testing.T, s site, extension string) {
		cause := "no space left on device"
		if extension == ".npy" {
			cause = `it needs 7.6 MiB and its disk has 4.0 MiB free`
		}
		s.onSmallDisk("out", s.outerProduct(1000, "out/C"+extension)...).fails(1, "cannot write out/C"+extension+": "+cause)
		s.assertUntouched()
	})
}

func TestFileSizeLimitLeavesNothing(t *testing.T) {
	forEachFormat(t, func(_ *testing.T, s site, extension string) {
		s.driverAfter(`ulimit -f 1000; exec "$@"`, s.outerProduct(1000, "out/C"+extension)...).
			fails(1, "cannot write out/C"+extension+": file too large")
		s.assertUntouched()
	})
}

func TestFullScratchDiskLeavesNothing(t *testing.T) {
	s := newSite(t, ".mtx")
	const message = "cannot use the scratch folder scratch: no space left on device; choose another, or allow more memory"
	// A dense result waits in scratch for its turn in a text file, and cells are sorted there.
	s.onSmallDisk("scratch", s.outerProduct(3000, "out/C.mtx")...).fails(1, message)
	s.assertUntouched()
	s.onSmallDisk("scratch", "generate", "100000x100000", "--density", "1e-3", "--memory", "128MiB", "-o", "out/C.mtx").fails(1, message)
	s.assertUntouched()
}

// longJob returns the arguments of a job of many short tasks, which in all take far longer than any test.
func (s site) longJob(output string) []string {
	s.driver("generate", "20000x500", "--density", "0.5", "-o", "A.npz").succeeds()
	return []string{"multiply", "A.npz", "A.npz", "--transpose-b", "--threads", "1", "--memory", "128MiB", "-o", output}
}

// startWriting starts a job and returns once its temporary output exists.
func (s site) startWriting(p *process) {
	require.NoError(s.t, p.Start())
	require.Eventually(s.t, func() bool {
		temporary, _ := filepath.Glob(s.path("out/.mapmm-*"))
		return len(temporary) > 0
	}, time.Minute, time.Millisecond)
}

func TestSignalsLeaveNothing(t *testing.T) {
	for name, signals := range map[string][]os.Signal{
		"SIGINT": {unix.SIGINT}, "SIGTERM": {unix.SIGTERM}, "SIGHUP": {unix.SIGHUP}, "a burst": {unix.SIGTERM, unix.SIGINT, unix.SIGHUP, unix.SIGINT},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, ".ijv")
			// The tests themselves may run under nohup.
			p := s.driverAfter(`exec env --default-signal=HUP "$@"`, s.longJob("out/C.ijv")...)
			s.startWriting(p)
			for _, signal := range signals {
				_ = p.Process.Signal(signal)
			}
			p.fails(130, interrupted)
			s.assertUntouched()
		})
	}
}

func TestCtrlCInMidJobLeavesNothing(t *testing.T) {
	forEachFormat(t, func(t *testing.T, s site, extension string) {
		p := s.driver("generate", "20000x10000", "--threads", "1", "--memory", "128MiB", "-o", "out/C"+extension)
		s.startWriting(p)
		time.Sleep(30 * time.Millisecond)
		require.NoError(t, p.Process.Signal(unix.SIGINT))
		p.fails(130, interrupted)
		s.assertUntouched()
	})
}

func TestNohupIsHonoured(t *testing.T) {
	s := newSite(t, ".mtx")
	p := s.driverAfter(`trap '' HUP; exec "$@"`, s.outerProduct(1000, "out/C.mtx")...)
	s.startWriting(p)
	require.NoError(t, p.Process.Signal(unix.SIGHUP))
	p.succeeds()
}

func TestClosedPipesAreNoFailure(t *testing.T) {
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	require.NoError(t, reader.Close())
	defer func() { _ = writer.Close() }()
	p := newDriver(t, t.TempDir(), "generate", "100x100", "--verbose")
	p.Stdout, p.Stderr = writer, writer
	p.succeeds()
}

func TestFullStdoutIsAFailure(t *testing.T) {
	newSite(t, ".npy").driverAfter(`exec "$@" >/dev/full`, "generate", "2x2").fails(1, "cannot write to standard output: no space left on device")
}

func TestTerminalGetsABarThatIsCleared(t *testing.T) {
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		testenv.Missing(t, fmt.Sprint("no pseudo-terminal: ", err))
	}
	defer func() { _ = screen.Close() }()
	require.NoError(t, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	require.NoError(t, unix.IoctlSetWinsize(int(screen.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 100}))
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	require.NoError(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_WRONLY|unix.O_NOCTTY, 0)
	require.NoError(t, err)

	s := newSite(t, ".npy")
	p := s.driver("generate", "20000x10000", "--threads", "1", "-o", "out/C.ijv")
	p.Stderr = terminal
	require.NoError(t, p.Start())
	require.NoError(t, terminal.Close())
	shown := bufio.NewReader(screen)
	for line := ""; !strings.Contains(line, "left"); {
		line, err = shown.ReadString('\r')
		require.NoError(t, err)
	}
	require.NoError(t, p.Process.Signal(unix.SIGINT))
	rest, _ := io.ReadAll(shown) // A terminal ends with an error.
	assert.Regexp(t, `(\A|\r) {99}\rdriver: `+interrupted+`\r\n\z`, string(rest))
	assert.Equal(t, 130, p.status())
	s.assertUntouched()
}

func TestControlCharactersInNamesAreEscaped(t *testing.T) {
	const name, escaped = "a\n\x1b[2J\u009b\xff.npy", `a\n\x1b[2J\u009b\xff.npy`
	s := newSite(t, ".npy")
	s.driver("inspect", name).fails(1, "cannot read "+regexp.QuoteMeta(escaped)+": no such file or directory")
	for _, args := range [][]string{{"generate", "2x2", "-o", name}, {"inspect", name}, {"explain", name, name}, {"multiply", name, name, "-v"}} {
		p := s.driver(args...)
		p.succeeds()
		assert.Contains(t, p.stdout.String()+p.stderr.String(), escaped)
		assert.NotContains(t, p.stdout.String()+p.stderr.String(), "\x1b")
	}
	p := s.driver("inspect", name, "--json")
	p.succeeds()
	assert.Contains(t, p.stdout.String(), `"a\n\u001b[2J\u009b\ufffd.npy"`)
}
