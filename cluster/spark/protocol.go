package spark

import (
	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/cluster/internal/files"
	"github.com/mapmm/mapmm/cluster/internal/shard"
	"github.com/mapmm/mapmm/cluster/internal/units"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/mapmm"
	"github.com/mapmm/mapmm/partition"
)

// BatchFlag is the flag that has the worker program call Work, with its value.
const BatchFlag = "spark-batch"

type stageKind string

const (
	// loading parses splits of a file into shards.
	loading stageKind = "load"
	// turning sorts rows of a sparse operand by columns.
	turning stageKind = "turn"
	// multiplying runs units.
	multiplying stageKind = "multiply"
)

// stage is what the batches of one Spark stage share. It holds no credentials.
type stage struct {
	Kind           stageKind
	Scratch, Nonce string
	// OnAmazon says that the scratch is in S3, and the driver has no endpoint set.
	OnAmazon bool
	Threads  int
	Memory   int64
	// Operands has two if multiplying, and else one.
	Operands []route

	Blueprint mapmm.Blueprint
	// Output is the temporary file of a .npy result, and Chunks is set for a Zarr one.
	Output, OutputName string
	Chunks             *units.Invitation
	// Hold says that the result becomes shards.
	Hold bool
}

// route is how a worker reads an operand: from its files if there is a Manifest, and else from Shards.
type route struct {
	Layout     shard.Layout
	Descriptor string
	Manifest   files.Manifest
	Shards     []object
}

// object is a whole one in the job's scratch. The zero value stands for none.
type object struct {
	Name string
	Size int64
}

// batch is one Spark task. Its stage's kind says which field is set.
type batch struct {
	Splits []partition.Split
	Rows   blocks.Range
	Units  []order
}

// order is a unit, with the sums that it adds up if it is a reduce.
type order struct {
	Tasks blocks.Range
	Keep  bool
	Sums  []object
}

type reply struct {
	Host, Kernel string
	// Received is what was read from the scratch.
	Received int64
	// Unseen has the operands whose files the worker lacks. It has then done nothing.
	Unseen []unseen
	// Yields has one for each unit, or one for a batch that has none.
	Yields []yield
	// NoOutput is why it did not write to the output.
	NoOutput string
}

type unseen struct {
	Operand int
	Why     string
	// Unproved says that a nonce might settle it.
	Unproved bool
}

type yield struct {
	// Result is what units.Write wrote, unless that went to the output or into Shards.
	Result object
	Shards []storedShard
	Tally  formats.Tally
}

type storedShard struct {
	Object  object
	Outline shard.Outline
}
