package testenv

import (
	"fmt"
	"os/exec"
	"testing"
)

// Namespace makes an empty network namespace, which is deleted when the test ends.
func Namespace(t testing.TB, name string) {
	t.Helper()
	if output, err := exec.Command("ip", "netns", "add", name).CombinedOutput(); err != nil {
		Missing(t, fmt.Sprintf("cannot make a network namespace: %v: %s", err, output))
	}
	t.Cleanup(func() {
		if output, err := exec.Command("ip", "netns", "delete", name).CombinedOutput(); err != nil {
			t.Errorf("cannot delete a network namespace: %v: %s", err, output)
		}
	})
}
