//go:build unix

package kernel

import (
	"os"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// beforeUnreadablePage returns n elements, past whose end any access faults.
func beforeUnreadablePage[T Float](t *testing.T, n int) []T {
	bytes := n * sizeOf[T]()
	end := roundUp(bytes, os.Getpagesize())
	mapping, err := unix.Mmap(-1, 0, end+os.Getpagesize(), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, unix.Munmap(mapping)) })
	require.NoError(t, unix.Mprotect(mapping[end:], unix.PROT_NONE))
	return unsafe.Slice((*T)(unsafe.Pointer(&mapping[end-bytes])), n)
}
