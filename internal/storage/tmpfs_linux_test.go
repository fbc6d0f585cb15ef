package storage

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// onTmpfs runs a test on a tmpfs of its own, in a process with private mounts.
func onTmpfs(t *testing.T, size int, test func(t *testing.T, dir string)) {
	const marker = "MAPMM_TEST_TMPFS"
	if dir := os.Getenv(marker); dir != "" {
		if err := unix.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprint("size=", size)); err != nil {
			t.Skip("cannot mount a tmpfs: ", err)
		}
		test(t, dir)
		return
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), marker+"="+t.TempDir(), "GORACE=atexit_sleep_ms=0")
	child.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	output, err := child.CombinedOutput()
	if child.Process == nil {
		t.Skip("cannot make a mount namespace: ", err)
	}
	require.NoError(t, err, "%s", output)
	if regexp.MustCompile(`(?m)^--- SKIP`).Match(output) {
		t.Skipf("%s", output)
	}
}

func TestLargeWritesOnTmpfs(t *testing.T) { onTmpfs(t, 64<<20, checkLargeWrites) }

func TestFullDisk(t *testing.T) {
	onTmpfs(t, 9<<20, func(t *testing.T, dir string) {
		path, before := filepath.Join(dir, "a"), files{"a": "old", "a.mtd": "m"}
		put(t, path, "old")
		put(t, path+".mtd", "m")
		fill := func(out *Output, piece int) {
			var err error
			for p := make([]byte, piece); err == nil; {
				_, err = out.Write(p)
			}
			require.EqualError(t, err, "cannot write "+path+": no space left on device")
		}
		for _, piece := range []int{4 << 10, 1 << 20, 16 << 20} {
			out := begin(t, path)
			fill(out, piece)
			require.ErrorIs(t, out.Commit(nil), unix.ENOSPC)
			out.Abort()
			assert.Equal(t, before, contents(t, dir))
		}

		// The data fits, but its metadata does not.
		out := begin(t, path)
		require.ErrorIs(t, out.Commit(make([]byte, 10<<20)), unix.ENOSPC)
		out.Abort()
		assert.Equal(t, before, contents(t, dir))

		// The room that there was at the start goes to another file.
		out, err := CreateSized(path, 8<<20)
		require.NoError(t, err)
		rival := begin(t, path)
		fill(rival, 1<<20)
		_, err = out.WriteAt(make([]byte, 4<<20), 4<<20)
		require.ErrorIs(t, err, unix.ENOSPC)
		out.Abort()
		rival.Abort()
		assert.Equal(t, before, contents(t, dir))
	})
}

// beginMapped returns an output whose second window is resident.
func beginMapped(t *testing.T, dir string) *Output {
	out := begin(t, filepath.Join(dir, "a"))
	_, err := out.WriteAt([]byte{1}, windowSize)
	require.NoError(t, err)
	if len(out.writer.(*tmpfsWriter).kept) == 0 {
		t.Skip("the system gives no huge pages")
	}
	return out
}

func residentSharedBytes(t *testing.T) int {
	status, err := os.ReadFile("/proc/self/status")
	require.NoError(t, err)
	kib, err := strconv.Atoi(string(regexp.MustCompile(`RssShmem:\s*(\d+)`).FindSubmatch(status)[1]))
	require.NoError(t, err)
	return kib << 10
}

func TestFewWindowsStayResident(t *testing.T) {
	onTmpfs(t, 64<<20, func(t *testing.T, dir string) {
		out, half := beginMapped(t, dir), make([]byte, windowSize/2)
		for _, within := range []int64{0, windowSize / 2} {
			for index := range int64(20) {
				_, err := out.WriteAt(half, (2+index)*windowSize+within)
				require.NoError(t, err)
				// The kernel's count is approximate.
				require.Less(t, residentSharedBytes(t), keptWindows*windowSize+windowSize/2)
			}
		}
		require.NoError(t, out.Commit(nil))
		require.Less(t, residentSharedBytes(t), windowSize/2)
	})
}

func TestTruncationUnderTheMappingIsAnError(t *testing.T) {
	onTmpfs(t, 64<<20, func(t *testing.T, dir string) {
		out := beginMapped(t, dir)
		require.NoError(t, os.Truncate(out.temp.Name(), 0))
		_, err := out.WriteAt(make([]byte, 1000), windowSize+1)
		require.ErrorContains(t, err, "cut short")
	})
}

func TestAbortDuringWrites(t *testing.T) {
	onTmpfs(t, 64<<20, func(t *testing.T, dir string) {
		out := begin(t, filepath.Join(dir, "a"))
		var started, writers sync.WaitGroup
		for index := range int64(4) {
			started.Add(1)
			writers.Go(func() {
				p := make([]byte, windowSize)
				_, err := out.WriteAt(p, index*windowSize)
				for started.Done(); err == nil; {
					_, err = out.WriteAt(p, index*windowSize)
				}
				assert.ErrorIs(t, err, os.ErrClosed)
			})
		}
		started.Wait()
		out.Abort()
		writers.Wait()
		assert.Empty(t, contents(t, dir))
	})
}
