package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/mapmm/mapmm/internal/text/texttest"
)

func TestTenThousandPartsNeedFewOpenFiles(t *testing.T) {
	const count = 10_000
	s := newSite(t, ".npy")
	s.driver("generate", "1x3", "-o", "row.npy").succeeds()
	row := decoded[inspected](t, s.dir, "inspect", "row.npy")
	for extension, part := range map[string]struct {
		content string
		rows    int64
		sum     figure
	}{
		".npy":       {texttest.Content(t, s.path("row.npy")), count, count * row.Sum},
		".ijv.gz":    {texttest.Gzip(t, "2 3 0.5\n"), 2, count / 2},
		".libsvm.gz": {texttest.Gzip(t, "1 0:1 2:2\n0 1:4\n"), 2 * count, 7 * count},
	} {
		require.NoError(t, os.Mkdir(s.path("in"+extension), 0o700))
		for i := range count {
			require.NoError(t, os.WriteFile(s.path(fmt.Sprintf("in%s/part-%d%[1]s", extension, i)), []byte(part.content), 0o600))
		}
		s.driverAfter(`ulimit -n 40; exec "$@"`, "convert", "in"+extension, "--threads", "8", "-o", "whole.npy").succeeds()
		whole := decoded[inspected](t, s.dir, "inspect", "whole.npy")
		assert.Equal(t, []int64{part.rows, 3}, []int64{whole.Rows, whole.Cols}, extension)
		assert.InEpsilon(t, float64(part.sum), float64(whole.Sum), 1e-12, extension)
	}
	s.assertUntouched()
}

func TestWaitingForAPipeCanBeInterrupted(t *testing.T) {
	for name, args := range map[string][]string{"input": {"convert", "pipe", "-o", "out/C.npy"}, "output": {"generate", "2x2", "-o", "pipe"}} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, ".npy")
			require.NoError(t, unix.Mkfifo(s.path("pipe"), 0o600))
			p := s.driver(args...)
			require.NoError(t, p.Start())
			require.Eventually(t, func() bool { return isOpeningAPipe(p.Process.Pid) }, time.Minute, time.Millisecond)
			require.NoError(t, p.Process.Signal(unix.SIGINT))
			p.fails(130, interrupted)
			s.assertUntouched()
		})
	}
}

// isOpeningAPipe reports whether a thread sleeps in open, as only a pipe makes it.
func isOpeningAPipe(pid int) bool {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", pid))
	for _, thread := range threads {
		where, _ := os.ReadFile(thread + "/wchan")
		if name := string(where); name == "wait_for_partner" || name == "fifo_open" || name == "pipe_wait" {
			return true
		}
	}
	return false
}

func TestFullDisksLeaveNoCopyAndNoCompressedOutput(t *testing.T) {
	s := newSite(t, ".npy.zst")
	s.onSmallDisk("out", "generate", "1000x1000", "-o", "out/C.npy.zst").fails(1, "cannot write out/C.npy.zst: no space left on device")
	s.assertUntouched()
	s.onSmallDisk("scratch", "generate", "1000x1000", "-o", "out/C.npy.zst").fails(1, "cannot write scratch/.*/C.npy: it needs 7.6 MiB .*")
	s.assertUntouched()
	s.driver("generate", "1000x1000", "-o", "A.npy.zst").succeeds()
	s.onSmallDisk("scratch", "convert", "A.npy.zst", "-o", "out/C.npy.zst").fails(1, "cannot keep a copy of A.npy.zst in scratch: no space left on device; .*")
	s.assertUntouched()
}

func TestOnlyStdoutMayBeClosedEarly(t *testing.T) {
	s := newSite(t, ".npy")
	const headed = `("$@"; echo $? > status) | head -c 1 > /dev/null; exit $(cat status)`
	s.driverAfter(headed, "generate", "500x500", "-o", "-").succeeds()
	require.NoError(t, unix.Mkfifo(s.path("pipe"), 0o600))
	s.driverAfter(`head -c 1 pipe > /dev/null & exec "$@"`, "generate", "500x500", "-o", "pipe").fails(1, "cannot write pipe: broken pipe")
	s.driverAfter(`exec "$@" > /dev/full`, "generate", "2x2", "-o", "-").fails(1, "cannot write stdout: no space left on device")
	s.assertUntouched()
}

func TestCompressionAndBlocksStayUnderTheCap(t *testing.T) {
	const limit = 128 << 20
	dir := t.TempDir()
	newDriver(t, dir, "generate", "40000x500", "-o", "A.npy").succeeds()
	peakOf(t, dir, limit, "convert", "A.npy", "-o", "A.npy.zst")
	peakOf(t, dir, limit, "convert", "A.npy.zst", "-o", "A.bin.gz?format=systemds")
	peakOf(t, dir, limit, "convert", "A.bin.gz", "-o", "again.npy")
	newProcess(t, dir, "cmp", "A.npy", "again.npy").succeeds()
}

func TestPartsWithLargeWindowsStayUnderTheCap(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("GOMAXPROCS", "16")
	part := texttest.Zstd(t, strings.Repeat("#"+strings.Repeat(" ", 1022)+"\n", 40<<10)+"1 1 1\n", 32<<20)
	require.NoError(t, os.Mkdir(filepath.Join(dir, "in"), 0o700))
	for i := range 16 {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "in", fmt.Sprint(i, ".ijv.zst")), []byte(part), 0o600))
	}
	peakOf(t, dir, 128<<20, "convert", "in", "-o", "sum.ijv")
	assert.Equal(t, "1 1 16\n", texttest.Content(t, filepath.Join(dir, "sum.ijv")))
}
