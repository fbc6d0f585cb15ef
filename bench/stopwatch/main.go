// Stopwatch runs a command, and prints a line with its seconds and peak resident bytes, and then its output.
//
// It is a program of its own because Linux starts a child's peak at that of its
// parent, and the suite's process holds large matrices.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"time"
)

func main() {
	if len(os.Args) < 2 {
		fmt.Fprintln(os.Stderr, "usage: stopwatch COMMAND [ARGUMENT...]")
		os.Exit(2)
	}
	command := exec.Command(os.Args[1], os.Args[2:]...)
	command.Stderr = os.Stderr
	start := time.Now()
	printed, err := command.Output()
	elapsed := time.Since(start)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Printf("%g %d\n%s", elapsed.Seconds(), peakBytes(command.ProcessState), printed)
}
