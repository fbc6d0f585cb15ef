package mapmm

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"runtime"

	"github.com/dustin/go-humanize"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/partition"
)

// Defaults and limits of Options.
const (
	DefaultBlockSize = 1024
	MaxBlockSize     = 1 << 30
	MinMemory        = 128 << 20
)

// Options are the settings of a job. The zero value gives the defaults. Only
// Type, BlockSize and the three that cut it have any effect on the values of a result.
type Options struct {
	// Threads is the most that are used. The default is GOMAXPROCS.
	Threads int
	// Memory caps the job's buffers, and leaves room for the Go runtime of a small
	// program. The default is half of the machine's or the container's memory.
	Memory int64
	// Scratch is the folder for what does not fit in Memory. The default is
	// $TMPDIR, or else /var/tmp.
	Scratch string
	// Type is that of the result and of the arithmetic. The default is float32
	// if both operands are, and else float64.
	Type blocks.Type
	// BlockSize is the length of the inner blocks whose products the stable sum adds.
	BlockSize int64
	// Partitions is the count to start from. The planner may raise it.
	Partitions int64
	// Broadcast fixes the side that is broadcast. The default is the smaller one.
	Broadcast partition.Side
	// Instruction gives the side to start from, which may be flipped, and an
	// aggregation, which must be right for the shapes.
	Instruction *Instruction
	// TopK, unless it is 0, keeps only so many of each row's largest values, and
	// Threshold, unless it is nil, only those that are at least as large. Either makes
	// the result sparse. SkipDiagonal then leaves out cell (i, i).
	TopK         int64
	Threshold    *float64
	SkipDiagonal bool
	// Executor runs the tasks. The default runs them in this process.
	Executor Executor
	// Progress is called often, one call at a time, and must return quickly.
	Progress func(Progress)
}

// Validate reports the first setting that is out of range.
func (o Options) Validate() error {
	switch {
	case o.Threads < 0:
		return fmt.Errorf("the number of threads cannot be %d", o.Threads)
	case o.Memory != 0 && o.Memory < MinMemory:
		return fmt.Errorf("a memory cap of %s is below the least accepted, 128 MiB", humanize.IBytes(uint64(max(0, o.Memory))))
	case o.BlockSize < 0 || o.BlockSize > MaxBlockSize:
		return fmt.Errorf("the block size must be from 1 to 2^30, not %d", o.BlockSize)
	case o.Partitions < 0:
		return fmt.Errorf("the number of partitions cannot be %d", o.Partitions)
	case o.TopK < 0:
		return fmt.Errorf("the top-k cannot be %d", o.TopK)
	case o.Threshold != nil && math.IsNaN(*o.Threshold):
		return errors.New("the threshold cannot be NaN")
	case o.SkipDiagonal && o.TopK == 0 && o.Threshold == nil:
		return errors.New("skipping the diagonal needs a top-k or a threshold")
	case o.Broadcast != "" && o.Broadcast != partition.Left && o.Broadcast != partition.Right:
		return fmt.Errorf("the broadcast side must be left or right, not %q", o.Broadcast)
	case o.Type != "":
		_, err := blocks.ParseType(string(o.Type))
		return err
	}
	return nil
}

// withDefaults validates the options and fills in those that do not depend on the operands.
func (o Options) withDefaults() (Options, error) {
	if err := o.Validate(); err != nil {
		return o, err
	}
	o.Threads = cmp.Or(o.Threads, runtime.GOMAXPROCS(0))
	o.BlockSize = cmp.Or(o.BlockSize, DefaultBlockSize)
	if o.Memory == 0 {
		o.Memory = max(MinMemory, memory.Machine()/2)
	}
	return o, nil
}

// cut returns that of a result with so many columns.
func (o Options) cut(cols int64) blocks.Cut {
	if o.TopK == 0 && o.Threshold == nil {
		return blocks.Cut{}
	}
	cut := blocks.Cut{Active: true, Threshold: math.Inf(-1), SkipDiagonal: o.SkipDiagonal}
	if o.TopK < cols {
		cut.TopK = o.TopK
	}
	if o.Threshold != nil {
		cut.Threshold = *o.Threshold
	}
	return cut
}

// uncut returns the options without a top-k or a threshold.
func (o Options) uncut() Options {
	o.TopK, o.Threshold, o.SkipDiagonal = 0, nil, false
	return o
}

// resultType returns the type that operands of the given types give.
func (o Options) resultType(a, b blocks.Type) blocks.Type {
	if o.Type == "" && a == blocks.Float32 && b == blocks.Float32 {
		return blocks.Float32
	}
	return cmp.Or(o.Type, blocks.Float64)
}
