package mapmm_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/mapmm"
	"github.com/mapmm/mapmm/partition"
)

// outline is a source that has a shape and no data, which is all that a plan needs.
type outline formats.Info

func (o outline) Info() formats.Info { return formats.Info(o) }

func (outline) Verify() error { return nil }

func (outline) Close() error { return nil }

func dense(rows, cols int64) mapmm.Operand {
	return mapmm.From(outline{Name: "x", Rows: rows, Cols: cols, Type: blocks.Float64})
}

func explain(t *testing.T, a, b mapmm.Operand, opts mapmm.Options) *mapmm.Plan {
	t.Helper()
	plan, err := mapmm.Explain(t.Context(), a, b, opts)
	require.NoError(t, err)
	return plan
}

func TestPlanChoosesSideAndAggregation(t *testing.T) {
	for _, c := range []struct {
		m, k, n     int64
		side        partition.Side
		aggregation mapmm.Aggregation
	}{
		{160000, 500, 200, partition.Right, mapmm.NoAggregation},
		{100, 1024, 150000, partition.Left, mapmm.NoAggregation},
		{1024, 1025, 1024, partition.Right, mapmm.SingleBlock},
		{1024, 1025, 1025, partition.Left, mapmm.MultiBlock},
	} {
		plan := explain(t, dense(c.m, c.k), dense(c.k, c.n), mapmm.Options{})
		assert.Equal(t, c.side, plan.Side, c)
		assert.Equal(t, c.aggregation, plan.Aggregation, c)
	}
}

func TestManyThreadsUnderASmallCapDoNotShredTheTiles(t *testing.T) {
	a := mapmm.From(outline{Name: "x", Rows: 200_000, Cols: 200_000, Type: blocks.Float64, Sparse: true, Entries: 8e6})
	for _, threads := range []int{1, 2, 8, 64} {
		// Each task costs a pass over the dense operand, which does not fit.
		assert.LessOrEqual(t, explain(t, a, dense(200_000, 32), mapmm.Options{Threads: threads, Memory: mapmm.MinMemory}).Tasks, int64(32))
	}
}

func TestOnlyAFreeSideThatFitsIsFlipped(t *testing.T) {
	right := &mapmm.Instruction{Side: partition.Right, Aggregation: mapmm.NoAggregation}
	opts := mapmm.Options{BlockSize: 1000, Partitions: 1, Instruction: right, Memory: mapmm.MinMemory}
	plan := explain(t, dense(5000, 10), dense(10, 1e6), opts)
	assert.Equal(t, partition.Decision{Side: partition.Left, Partitions: 298, Repartitioned: true, Flipped: true}, plan.Decision)
	assert.GreaterOrEqual(t, plan.Tasks, plan.Partitions)

	plan = explain(t, dense(50000, 1000), dense(1000, 1e6), opts)
	assert.Equal(t, partition.Decision{Side: partition.Right, Partitions: 50, Repartitioned: true}, plan.Decision)

	opts.Broadcast = partition.Right
	plan = explain(t, dense(5000, 10), dense(10, 1e6), opts)
	assert.Equal(t, partition.Decision{Side: partition.Right, Partitions: 5, Repartitioned: true}, plan.Decision)
}

func TestAHugeInnerDimensionIsSharedByAllThreads(t *testing.T) {
	plan := explain(t, dense(8, 5e6), dense(5e6, 8), mapmm.Options{Threads: 3, Memory: mapmm.MinMemory})
	assert.Equal(t, 3, plan.Threads)
	assert.Equal(t, blocks.Whole(8, 8), plan.Task(plan.Tasks-1).Box())
}

func randomOutline(rng *rand.Rand, rows, cols int64) mapmm.Operand {
	info := outline{Rows: rows, Cols: cols, Type: pick(rng, blocks.Float32, blocks.Float64), ColMajor: rng.IntN(2) == 0}
	if info.Sparse = rng.IntN(3) == 0; info.Sparse {
		info.Entries = int64(min(float64(rows)*float64(cols), math.Exp2(40*rng.Float64())))
	}
	return mapmm.From(info)
}

func TestAnyPlanFitsItsCapAndCoversTheProduct(t *testing.T) {
	t.Parallel()
	for seed := range uint64(20000) {
		rng := rand.New(rand.NewPCG(seed, 2))
		dimension := func() int64 {
			return int64(math.Exp2(pick(rng, 12.0, 24, 24, 62)*rng.Float64())) - pick[int64](rng, 0, 0, 1)
		}
		m, k, n := dimension(), dimension(), dimension()
		opts := mapmm.Options{
			Threads: pick(rng, 1, 2, 7, 64), Memory: pick[int64](rng, mapmm.MinMemory, 300<<20, 16<<30),
			BlockSize: pick[int64](rng, 0, 0, 1, 1000, mapmm.MaxBlockSize), Partitions: pick[int64](rng, 0, 0, 5, math.MaxInt64),
			Broadcast: pick(rng, "", "", partition.Left, partition.Right),
		}
		plan := explain(t, randomOutline(rng, m, k), randomOutline(rng, k, n), opts)
		if buffers := plan.BufferBytes(); buffers < 0 || buffers > mapmm.WorkBytes(opts.Memory) || plan.ProjectedMemory > opts.Memory {
			t.Fatalf("seed %d: %d bytes of buffers with %+v for %+v", seed, buffers, opts, plan.Job)
		}
		require.NotEmpty(t, plan.Reasons())
		require.LessOrEqual(t, plan.Threads, opts.Threads)
		if plan.Tasks > 500 || plan.Tasks == 0 {
			require.Equal(t, m == 0 || n == 0, plan.Tasks == 0)
			continue
		}
		leaves := blocks.Inner{Len: k, LeafSize: plan.LeafSize}.Leaves()
		var volume float64
		for i := range plan.Tasks {
			task := plan.Task(i)
			volume += float64(task.Rows.Len()) * float64(task.Cols.Len()) * float64(task.Leaves.Len())
		}
		require.InEpsilon(t, float64(m)*float64(n)*float64(leaves), volume, 1e-12, seed)
	}
}

func TestShapeMismatchSaysWhatWouldFit(t *testing.T) {
	for want, operands := range map[string][2]mapmm.Operand{
		"cannot multiply x (1 × 1) by x (3 × 2): the inner dimensions are 1 and 3":                                   {dense(1, 1), dense(3, 2)},
		"cannot multiply x (5 × 2) by x (5 × 2): the inner dimensions are 2 and 5; transposing the first would fit":  {dense(5, 2), dense(5, 2)},
		"cannot multiply x (5 × 2) by x (7 × 2): the inner dimensions are 2 and 7; transposing the second would fit": {dense(5, 2), dense(2, 7).T()},
		"cannot multiply x (5 × 2) by x (7 × 5): the inner dimensions are 2 and 7; transposing both would fit":       {dense(5, 2), dense(7, 5)},
	} {
		_, err := mapmm.Explain(t.Context(), operands[0], operands[1], mapmm.Options{})
		assert.EqualError(t, err, want)
	}
}

func TestAnInferredInnerDimensionOnlyWidens(t *testing.T) {
	cells := mapmm.From(outline{Rows: 4, Cols: 6, InferredRows: true, InferredCols: true, Sparse: true})
	assert.EqualValues(t, 9, explain(t, cells, dense(9, 2), mapmm.Options{}).Inner)
	assert.EqualValues(t, 9, explain(t, dense(2, 9), cells.T(), mapmm.Options{}).Inner)
	_, err := mapmm.Explain(t.Context(), cells, dense(5, 2), mapmm.Options{})
	assert.ErrorContains(t, err, "the inner dimensions are 6 and 5")
}

func TestAVectorTakesTheOrientationOfItsSide(t *testing.T) {
	vector := mapmm.From(outline{Rows: 7, Cols: 1, Vector: true})
	assert.Equal(t, formats.Header{Rows: 1, Cols: 3, Type: blocks.Float64, Vector: true}, explain(t, vector, dense(7, 3), mapmm.Options{}).Header())
	assert.Equal(t, formats.Header{Rows: 3, Cols: 1, Type: blocks.Float64, Vector: true}, explain(t, dense(3, 7), vector.T(), mapmm.Options{}).Header())
}

func TestInstructions(t *testing.T) {
	want := mapmm.Instruction{A: "_mVar0", B: "_mVar1", C: "_mVar2", Side: partition.Right, OutputEmpty: true, Aggregation: mapmm.MultiBlock}
	for _, text := range []string{
		want.String(),
		"SPARK°mapmm°_mVar0·MATRIX·FP64°_mVar1·MATRIX·FP64·false°_mVar2·MATRIX·FP64°RIGHT°true°MULTI_BLOCK",
		"SPARK MAPMM _mVar0.MATRIX.FP64 _mVar1.MATRIX.FP64 _mVar2.MATRIX.FP64 RIGHT TRUE MULTI_BLOCK\n",
	} {
		got, err := mapmm.ParseInstruction(text)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for text, message := range map[string]string{
		"cpmm A B C RIGHT true NONE":  "is not one mapmm instruction",
		"mapmm A B C RIGHT true":      "is not one mapmm instruction",
		"mapmm A B C UP true NONE":    `must be LEFT or RIGHT, not "UP"`,
		"mapmm A B C LEFT maybe NONE": `must be true or false, not "maybe"`,
		"mapmm A B C LEFT true SOME":  `or MULTI_BLOCK, not "SOME"`,
	} {
		_, err := mapmm.ParseInstruction(text)
		require.ErrorContains(t, err, message)
	}
	for _, aggregation := range []mapmm.Aggregation{mapmm.NoAggregation, mapmm.SingleBlock} {
		want.Aggregation = aggregation
		_, err := mapmm.Explain(t.Context(), dense(1025, 1025), dense(1025, 1), mapmm.Options{Instruction: &want})
		require.ErrorContains(t, err, "use MULTI_BLOCK")
	}
}
