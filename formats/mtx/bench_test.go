package mtx

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/text/texttest"
)

const benchLines = 400_000

// BenchmarkScan reads a cached file on one goroutine, so it includes the reads.
func BenchmarkScan(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 1))
	cell := func(verb string) func([]byte) []byte {
		return func(dst []byte) []byte {
			return fmt.Appendf(dst, verb, 1+rng.IntN(500_000), 1+rng.IntN(100_000), rng.NormFloat64())
		}
	}
	coordinate := fmt.Sprintf("coordinate real general\n500000 100000 %d\n", benchLines)
	for _, c := range []struct {
		name, header string
		line         func([]byte) []byte
	}{
		{"17g", coordinate, cell("%d %d %.17g\n")},
		{"16e", coordinate, cell("%d %d %.16e\n")},
		{"shortest", coordinate, cell("%d %d %v\n")},
		{"crlf", coordinate, cell("%d %d %.17g\r\n")},
		{"6f", coordinate, cell("%d %d %.6f\n")},
		{"whole", coordinate, cell("%d %d %.0f\n")},
		{"array", fmt.Sprintf("array real general\n%d 100\n", benchLines/100), cell("%.17[3]g\n")},
	} {
		b.Run(c.name, func(b *testing.B) {
			content := []byte("%%MatrixMarket matrix " + c.header)
			for range benchLines {
				content = c.line(content)
			}
			source, err := Open(texttest.Input(b, texttest.File(b, "x.mtx", string(content))), nil)
			require.NoError(b, err)
			scanner := source.(formats.Scanner)
			b.SetBytes(int64(len(content)))
			for b.Loop() {
				splits, err := scanner.Splits(b.Context(), 4<<20)
				require.NoError(b, err)
				for _, split := range splits {
					_, err := scanner.Scan(b.Context(), split, 1<<20, func(formats.Batch) error { return nil })
					require.NoError(b, err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/benchLines, "ns/line")
		})
	}
}

func BenchmarkEncode(b *testing.B) {
	rng := rand.New(rand.NewPCG(2, 2))
	var entries blocks.Sparse[float64]
	for at := range int64(10_000) {
		entries.Append(100_000+at/16, at%16*6000+rng.Int64N(6000), rng.NormFloat64())
	}
	sink, err := Create(texttest.File(b, "x.mtx", ""), formats.Header{Type: blocks.Float64, Sparse: true}, nil)
	require.NoError(b, err)
	defer sink.Abort()
	var part formats.Part
	for b.Loop() {
		part.Reset()
		sink.(formats.SparseSink[float64]).Encode(&part, &entries)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*entries.Len()), "ns/line")
}
