package main

import (
	"fmt"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/mapmm/mapmm/internal/memory"
)

// tenfold returns the workload with ten times the bytes, or ten times the flops if those grow faster, as a square's do.
func (w workload) tenfold() workload {
	power := 1.0
	if w.isDense() {
		power = w.growth.rows + w.growth.inner + w.growth.cols
	}
	return w.scaled(math.Pow(10, 1/power))
}

// inputBytes estimates the size of the operands' files.
func (w workload) inputBytes() float64 {
	return w.bytesOf(w.A, w.Rows*w.Inner) + w.bytesOf(w.B, w.Inner*w.Cols)
}

func (w workload) bytesOf(o operand, cells int64) float64 {
	const textValue, textIndices, binaryIndex = 24, 16, 4
	value, indices := int64(textValue), int64(textIndices)
	if o.Format == "npy" || o.Format == "npz" || strings.HasSuffix(o.Format, "zarr") {
		value, indices = w.Type.Size(), binaryIndex
	}
	if o.Entries > 0 {
		return float64(o.Entries * (value + indices))
	}
	return float64(cells * value)
}

// memoryNeeded estimates the peak of the files on tmpfs together with what NumPy holds.
func (w workload) memoryNeeded() float64 {
	result := operand{Format: w.resultFormat(), Entries: int64(float64(w.A.Entries) * float64(w.B.Entries) / float64(w.Inner))}
	// A peer may hold a copy of each file, and drawing a sparse operand takes several arrays of indices.
	const copies, drawingBytes = 2.4, 40
	return copies*(w.inputBytes()+w.bytesOf(result, w.Rows*w.Cols)) + drawingBytes*float64(w.A.Entries)
}

func fitsInMemory(w workload) error {
	if needed, available := uint64(w.memoryNeeded()), availableMemory(); needed > available {
		return fmt.Errorf("it needs about %s of memory, and %s is available", humanize.IBytes(needed), humanize.IBytes(available))
	}
	return nil
}

func availableMemory() uint64 {
	available := uint64(memory.Machine())
	info, _ := os.ReadFile("/proc/meminfo")
	if found := regexp.MustCompile(`MemAvailable:\s*(\d+) kB`).FindSubmatch(info); found != nil {
		kib, _ := strconv.ParseUint(string(found[1]), 10, 64)
		available = min(available, kib<<10)
	}
	return available
}
