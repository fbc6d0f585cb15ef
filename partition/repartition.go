package partition

import "github.com/mapmm/mapmm/internal/saturate"

// Side names the operand that is broadcast; the other one is streamed.
type Side string

// The sides of A × B.
const (
	Left  Side = "left"  // A is broadcast.
	Right Side = "right" // B is broadcast.
)

// Other returns the opposite side.
func (s Side) Other() Side {
	if s == Left {
		return Right
	}
	return Left
}

const (
	// TooLarge is the output of one partition that calls for repartitioning.
	TooLarge = 1 << 30
	// Target is the output of one partition that repartitioning aims at.
	Target = 128 << 20
	// blockOverhead is SystemDS's cost of a block. Counting it too makes the
	// two systems decide alike at the boundaries.
	blockOverhead = 152
)

// Product is what the repartition and flip rules look at.
type Product struct {
	Rows, Inner, Cols int64
	BlockSize         int64
	// OutputBytes is the estimated size of the result; see DenseBytes.
	OutputBytes int64
	// Side and Partitions are what the job starts from.
	Side       Side
	Partitions int64
	// MayFlip says that the other operand is free to be broadcast and fits in memory.
	MayFlip bool
}

// Decision is the outcome of the rules.
type Decision struct {
	Side                   Side
	Partitions             int64
	Repartitioned, Flipped bool
}

// DenseBytes estimates the size of a dense result.
func DenseBytes(rows, cols, blockSize, valueSize int64) int64 {
	return saturate.Add(
		saturate.Mul(valueSize, rows, cols),
		saturate.Mul(blockOverhead, rows/blockSize+1, cols/blockSize+1))
}

// Decide applies the rules. A product like an outer product, with one inner
// block and over TooLarge bytes of output a partition, is repartitioned towards
// Target bytes a partition, and its sides flip if that allows more partitions.
//
// SystemDS's rule misses two cases that this one covers: a streamed side of one
// block, where only a flip helps, and a broadcast side of one block.
func Decide(p Product) Decision {
	d := Decision{Side: p.Side, Partitions: max(1, p.Partitions)}
	if p.Inner > p.BlockSize || p.OutputBytes/d.Partitions <= TooLarge {
		return d
	}
	if flipped := p.most(p.Side.Other()); p.MayFlip && flipped > max(p.most(p.Side), d.Partitions) {
		d.Side, d.Flipped = p.Side.Other(), true
	}
	if most := p.most(d.Side); most > d.Partitions {
		d.Partitions, d.Repartitioned = most, true
	}
	return d
}

// most returns the partitions that the streamed operand allows and the output needs.
func (p Product) most(broadcast Side) int64 {
	streamed := p.Rows
	if broadcast == Left {
		streamed = p.Cols
	}
	return min(p.OutputBytes/Target, saturate.CeilDiv(streamed, p.BlockSize))
}
