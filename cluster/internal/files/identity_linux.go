package files

import (
	"fmt"
	"io/fs"
	"os"
	"sync"
	"syscall"
)

var bootID = sync.OnceValues(func() ([]byte, error) { return os.ReadFile("/proc/sys/kernel/random/boot_id") })

// identityOf returns text that is equal only for one file in one state, or "" if there is none.
func identityOf(info fs.FileInfo) string {
	boot, err := bootID()
	stat, ok := info.Sys().(*syscall.Stat_t)
	if err != nil || !ok {
		return ""
	}
	return fmt.Sprintf("%.36s %d %d %d", boot, stat.Dev, stat.Ino, stat.Ctim.Nano())
}
