package mapmm_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/mem"
	"github.com/mapmm/mapmm/mapmm"
)

var errInjected = errors.New("injected")

// faults calls fail at one operation of a job, by number.
type faults struct {
	left atomic.Int64
	fail func() error

	committed, aborted bool
}

func (f *faults) next() error {
	if f.left.Add(-1) == 0 {
		return f.fail()
	}
	return nil
}

type faultyArray struct {
	formats.Array
	*faults
}

func (a faultyArray) ReadFloat64(at int64, dst []float64) error {
	return errors.Join(a.next(), a.Array.ReadFloat64(at, dst))
}

type faultyDense struct {
	formats.DenseSource
	*faults
}

func (s faultyDense) Dense() (formats.Array, int64) {
	values, stride := s.DenseSource.Dense()
	return faultyArray{values, s.faults}, stride
}

type faultyCompressed struct {
	formats.CompressedSource
	*faults
}

func (s faultyCompressed) Compressed() formats.Compressed {
	arrays := s.CompressedSource.Compressed()
	arrays.Values = faultyArray{arrays.Values, s.faults}
	return arrays
}

func (f *faults) operand(source formats.Source) mapmm.Operand {
	if dense, ok := source.(formats.DenseSource); ok {
		return mapmm.From(faultyDense{dense, f})
	}
	return mapmm.From(faultyCompressed{source.(formats.CompressedSource), f})
}

// faults is also a target, and a stream sink whose parts are large enough to make producers wait.
func (f *faults) Create(formats.Header, formats.Scratch) (formats.Sink, error) { return f, f.next() }

func (f *faults) Encode(part *formats.Part, _ *blocks.Sparse[float64]) {
	if cap(part.Streams[0]) == 0 {
		part.Streams[0] = make([]byte, 0, 2<<20)
	}
}

func (f *faults) Append(*formats.Part) error { return f.next() }

func (f *faults) Commit() error {
	f.committed = true
	return nil
}

func (f *faults) Abort() { f.aborted = true }

func TestAFaultAtAnyOperationEndsTheJobWithItsError(t *testing.T) {
	t.Parallel()
	for kind := range 4 {
		rng := rand.New(rand.NewPCG(3, uint64(kind)))
		a, b := randomMatrix[float64](rng, 300, 200, 0.3), randomMatrix[float64](rng, 200, 300, 0.3)
		a.sparse, b.sparse, a.turned, b.turned = kind&1 != 0, kind&2 != 0, false, false
		sourceA, sourceB := a.source(t), b.source(t)
		for _, want := range []error{errInjected, context.Canceled} {
			for at := int64(1); ; at += 1 + at/8 {
				ctx, cancel := context.WithCancel(t.Context())
				f := &faults{fail: func() error { return errInjected }}
				if errors.Is(want, context.Canceled) {
					f.fail = func() error { cancel(); return nil }
				}
				f.left.Store(at)
				_, err := mapmm.Multiply(ctx, f.operand(sourceA), f.operand(sourceB), f, mapmm.Options{Threads: 3, Partitions: 6, Memory: mapmm.MinMemory})
				cancel()
				if f.left.Load() > 0 {
					require.NoError(t, err)
					require.True(t, f.committed)
					require.Greater(t, at, int64(8))
					break
				}
				require.ErrorIs(t, err, want, "kind %d, operation %d", kind, at)
				require.False(t, f.committed)
				require.True(t, f.aborted || at == 1)
			}
		}
	}
}

type changedSource struct{ formats.DenseSource }

func (changedSource) Verify() error { return errInjected }

func TestAChangedInputIsNeverCommitted(t *testing.T) {
	source := ones(3, 3).source(t)
	var result mem.DenseResult[float64]
	_, err := mapmm.Multiply(t.Context(), mapmm.From(source), mapmm.From(changedSource{source.(formats.DenseSource)}), &result, mapmm.Options{})
	require.ErrorIs(t, err, errInjected)
	assert.Nil(t, result.Cells.Data)
}

func TestMisuseGivesErrors(t *testing.T) {
	cells := ones(3, 3)
	a := mapmm.From(cells.source(t))
	multiply := func(a mapmm.Operand, target formats.Target, opts mapmm.Options) error {
		_, err := mapmm.Multiply(t.Context(), a, a, target, opts)
		return err
	}
	_, nilErr := mapmm.Mul(t.Context(), (*mat.Dense)(nil), nil)
	for message, err := range map[string]error{
		"the matrix is nil":                 nilErr,
		"an operand is nil":                 multiply(mapmm.Operand{}, &mem.DenseResult[float64]{}, mapmm.Options{}),
		"the target is nil":                 multiply(a, nil, mapmm.Options{}),
		"its target holds float32":          multiply(a, &mem.DenseResult[float32]{}, mapmm.Options{}),
		"its target is 2 × 3":               multiply(a, &mem.DenseResult[float64]{Cells: blocks.NewDense[float64](2, 3)}, mapmm.Options{}),
		"shares its memory with an operand": multiply(a, &mem.DenseResult[float64]{Cells: cells.Dense}, mapmm.Options{}),
		"does not fit in memory":            multiply(dense(1e9, 1e9), &mem.DenseResult[float64]{}, mapmm.Options{}),
		"below the least accepted, 128 MiB": multiply(a, nil, mapmm.Options{Memory: 1 << 20}),
		"block size must be":                multiply(a, nil, mapmm.Options{BlockSize: -1}),
		`"float16" is not a value type`:     multiply(a, nil, mapmm.Options{Type: "float16"}),
	} {
		assert.ErrorContains(t, err, message)
	}
}
