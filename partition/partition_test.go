package partition_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/partition"
)

func product(m, k, n int64, side partition.Side, partitions int64) partition.Product {
	return partition.Product{
		Rows: m, Inner: k, Cols: n, BlockSize: 1000, OutputBytes: partition.DenseBytes(m, n, 1000, 8),
		Side: side, Partitions: partitions, MayFlip: true,
	}
}

func TestDecide(t *testing.T) {
	const left, right = partition.Left, partition.Right
	kept := func(side partition.Side, partitions int64) partition.Decision {
		return partition.Decision{Side: side, Partitions: partitions}
	}
	repartitioned := func(side partition.Side, partitions int64, flipped bool) partition.Decision {
		return partition.Decision{Side: side, Partitions: partitions, Repartitioned: true, Flipped: flipped}
	}
	// The sizes and decisions are SystemDS's, but for its two blind spots.
	for name, c := range map[string]struct {
		product partition.Product
		bytes   int64
		want    partition.Decision
	}{
		"small output":                 {product(1e6, 1000, 1, right, 60), 8_152_152, kept(right, 60)},
		"two inner blocks":             {product(1e5, 1001, 20000, right, 4), 16_000_322_392, kept(right, 4)},
		"left":                         {product(2000, 500, 2e5, left, 2), 3_200_091_656, repartitioned(left, 23, false)},
		"flip":                         {product(5000, 10, 1e6, right, 1), 40_000_912_912, repartitioned(left, 298, true)},
		"just over":                    {product(1e5, 1000, 20000, right, 14), 16_000_322_392, repartitioned(right, 100, false)},
		"just under":                   {product(1e5, 1000, 20000, right, 15), 16_000_322_392, kept(right, 15)},
		"tie":                          {product(20000, 100, 20000, right, 2), 3_200_067_032, repartitioned(right, 20, false)},
		"blind: one streamed block":    {product(1000, 10, 1e6, right, 1), 8_000_304_304, repartitioned(left, 59, true)},
		"blind: one broadcast block":   {product(1e6, 100, 1000, right, 1), 8_000_304_304, repartitioned(right, 59, false)},
		"sizes past the largest int64": {product(1<<62, 1, 1<<62, right, 1), math.MaxInt64, repartitioned(right, 1<<36-1, false)},
	} {
		assert.Equal(t, c.bytes, c.product.OutputBytes, name)
		assert.Equal(t, c.want, partition.Decide(c.product), name)
	}

	fixed := product(5000, 10, 1e6, right, 1)
	fixed.MayFlip = false
	assert.Equal(t, repartitioned(right, 5, false), partition.Decide(fixed))
}

func TestSplitsCoverTheSpanEvenly(t *testing.T) {
	for length := range int64(60) {
		for size := int64(1); size < 20; size++ {
			splits, next := partition.Splits(blocks.Range{From: 7, To: 7 + length}, size), int64(7)
			require.Len(t, splits, int(math.Ceil(float64(length)/float64(size))))
			for _, split := range splits {
				require.Equal(t, next, split.Span.From)
				require.Positive(t, split.Span.Len())
				require.LessOrEqual(t, split.Span.Len(), size)
				next = split.Span.To
			}
			require.Equal(t, 7+length, next)
		}
	}
}
