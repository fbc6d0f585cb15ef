package text

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
)

func needVectors(t testing.TB) {
	if !vectorized {
		t.Skip("this CPU has no vector routines")
	}
}

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

// withCursors returns what read gives without the vector routines.
func withCursors[T any](read func() T) T {
	vectorized = false
	defer func() { vectorized = true }()
	return read()
}

// vectorDecimals returns the value of each spelling, or NaN unless it is read to its end.
func vectorDecimals(t *testing.T, spellings []string) (values []float64) {
	var s stretch
	for some := range slices.Chunk(spellings, stretchFields) {
		text := []byte(strings.Repeat("7", vectorMargin))
		for i, spelling := range some {
			s.at[i] = len(text)
			text = append(append(text, spelling...), '\n')
		}
		s.decimals(append(text, strings.Repeat("7", vectorMargin)...), len(some), '.')
		for i, v := range s.values[:len(some)] {
			ends := s.at[i] < len(text) && text[s.at[i]] == '\n'
			require.True(t, s.after[i] != '\n' || ends && !math.IsNaN(v), some[i])
			if !ends {
				v = math.NaN()
			}
			values = append(values, v)
		}
	}
	return values
}

func TestVectorDecimalsEqualStrconv(t *testing.T) {
	needVectors(t)
	rng := rand.New(rand.NewPCG(7, 7))
	digits := func(n int) string { return fmt.Sprintf("%019d%019d", rng.Uint64N(1e19), rng.Uint64N(1e19))[:n] }
	var ordinary, others []string
	for range 30_000 {
		ordinary = append(ordinary, fmt.Sprintf(pick(rng, "%v", "%.17g", "%.16e", "%.18E", "%.6f", "%.0f"), rng.NormFloat64()*math.Pow10(rng.IntN(9)-4)))
		// Halfway between a 53-bit mantissa and the next.
		midpoint := new(big.Float).SetUint64(1<<53 | rng.Uint64N(1<<53) | 1)
		midpoint.SetMantExp(midpoint, pick(rng, rng.IntN(900)-500, rng.IntN(30)-8))
		others = append(others, midpoint.Text(pick[byte](rng, 'e', 'g'), 16+rng.IntN(8)), digits(rng.IntN(36)),
			fmt.Sprintf("%s.%s%c%d", digits(rng.IntN(16)), digits(rng.IntN(16)), "eEdD"[rng.IntN(4)], rng.IntN(320)-160),
			strconv.FormatFloat(math.Ldexp(1, rng.IntN(800)-400), 'e', rng.IntN(23), 64))
	}
	all := slices.Concat(ordinary, others, spellings, []string{"", "1e,5", "1e*5", "1e/5", "-e", "1e-", "1e1234", "1e-005", "-.5", "-", "1..", "1|", strings.Repeat("1", 31), "-" + strings.Repeat("1", 30) + ".", "0." + strings.Repeat("0", 29)})
	for i, got := range vectorDecimals(t, all) {
		if math.IsNaN(got) {
			require.GreaterOrEqual(t, i, len(ordinary), "%q is declined", all[i])
		} else if !grammar.MatchString(all[i]) || math.Float64bits(got) != math.Float64bits(reference(t, all[i])) {
			t.Fatalf("%q gave %v", all[i], got)
		}
	}
}

// randomTable has lines of some indices and numbers, of which one in rarity has a flaw.
// Its numbers are short and exact, because cursors decline more long ones and near ties.
func randomTable(rng *rand.Rand, indices, numbers int, separator string) string {
	var table strings.Builder
	rarity, end, verb := pick(rng, 2, 30, 300), pick(rng, "\n", "\n", "\r\n", " \n", "\r"), pick(rng, "%v", "%.5e", "%.0f", "%.2f")
	for range 600 {
		var fields []string
		for range indices {
			fields = append(fields, fmt.Sprint(1+rng.IntN(pick(rng, 9, 999, 99_999_999))))
		}
		for range numbers {
			fields = append(fields, fmt.Sprintf(verb, math.Round(400*rng.NormFloat64())/4))
		}
		line := strings.Join(fields, separator) + end
		if at := rng.IntN(len(line)); rng.IntN(rarity) == 0 {
			flaw := pick(rng, "", " ", "\t", "\n", "\r", "\r\n", "0", "1234", "-", "+", ".", ",", "e", "#", `"`, "NA", "nan", "\xb1", separator, separator+"0"+separator)
			line = line[:at] + flaw + line[min(len(line), at+pick(rng, 0, 1, 8)):]
		}
		table.WriteString(line)
	}
	return table.String()
}

// requireSameAsCursors compares what two walks over a table note. They run until the lines end.
func requireSameAsCursors(t *testing.T, table string, walk func(*Lines) []string) {
	file := open(t, table)
	read := func() []string {
		lines := file.Lines(t.Context(), file.Span(), MaxLine)
		defer lines.Close()
		return walk(lines)
	}
	require.Equal(t, withCursors(read), read())
}

// declined skips the current line, and names it.
func declined(lines *Lines) string {
	defer lines.Skip()
	return fmt.Sprintf("declined %q at %d", lines.Line(), lines.Offset())
}

// noteTaken notes what was taken or, if that is nothing, the line that was declined.
func noteTaken[T any](notes []string, taken []T, lines *Lines) []string {
	if len(taken) == 0 {
		return append(notes, declined(lines))
	}
	for _, item := range taken {
		notes = append(notes, fmt.Sprint(item))
	}
	return notes
}

func TestVectorTuplesEqualCursors(t *testing.T) {
	needVectors(t)
	rng := rand.New(rand.NewPCG(8, 8))
	for range 300 {
		shape := TupleShape{Base: rng.Int64N(2), Separator: pick(rng, Blanks, Separator{',', ','}), Valued: Valued(rng.IntN(4))}
		shape.Open = shape.Valued == OptionalValue && rng.IntN(2) == 0
		for range 1 + rng.IntN(3) {
			shape.Axes = append(shape.Axes, Axis{pick[int64](rng, 99_000_000, blocks.MaxDimension), rng.Int64N(2), pick[int64](rng, 0, 1, 1<<32-1, 1<<32)})
		}
		shape.Diagonals = pick(rng, nil, nil, &blocks.Range{From: -9e7, To: 9e7})
		dst := make([]blocks.Cell[float64], pick(rng, 1, 7, 4096))
		table := randomTable(rng, len(shape.Axes), pick(rng, 0, 1, 1, 2), string(shape.Separator[rng.IntN(2)]))
		requireSameAsCursors(t, table, func(lines *Lines) (notes []string) {
			for lines.More() {
				notes = noteTaken(notes, dst[:lines.Tuples(dst, &shape)], lines)
			}
			return notes
		})
	}
}

func TestVectorNumbersEqualCursors(t *testing.T) {
	needVectors(t)
	rng := rand.New(rand.NewPCG(13, 13))
	for range 100 {
		dst := make([]float64, pick(rng, 1, 7, 4096))
		requireSameAsCursors(t, randomTable(rng, 0, 1, " "), func(lines *Lines) (notes []string) {
			for lines.More() {
				notes = noteTaken(notes, dst[:lines.Numbers(dst)], lines)
			}
			return notes
		})
	}
}

func TestVectorIndicesEqualCursors(t *testing.T) {
	needVectors(t)
	rng := rand.New(rand.NewPCG(9, 9))
	for range 100 {
		axes, zeros := 1+rng.IntN(4), rng.IntN(2) == 0
		requireSameAsCursors(t, randomTable(rng, axes, 1, " "), func(lines *Lines) (notes []string) {
			largest := make([]int64, axes)
			for lines.More() {
				if !lines.LargestIndices(largest, Blanks, zeros) {
					notes = append(notes, declined(lines))
				}
			}
			return append(notes, fmt.Sprint(largest))
		})
	}
}

func TestVectorCellsEqualCursors(t *testing.T) {
	needVectors(t)
	rng := rand.New(rand.NewPCG(10, 10))
	for range 200 {
		separator, width, fills := pick(rng, ",", ",", ", ", " ", "  ", "\t", ";", "|", "-"), pick(rng, 1, 3, 20), rng.IntN(2) == 0
		table, point := randomTable(rng, 0, width, separator), byte('.')
		if separator == ";" {
			table, point = strings.ReplaceAll(table, ".", ","), ','
		}
		dst := make([]float64, pick(rng, 3, 9, 50, 4096))
		requireSameAsCursors(t, table, func(lines *Lines) (notes []string) {
			shape := RowShape{Separator: separator[0], Point: point, Width: width, Fills: fills, Filler: -7}
			for n, col := 0, 0; lines.More(); {
				n, col = Pieces{lines}.Numbers(dst, &shape, col)
				if notes = noteTaken(notes, dst[:n], lines); n == 0 {
					notes, col = append(notes, fmt.Sprint(col, shape.Filled)), 0
				}
			}
			return notes
		})
	}
}

func BenchmarkVectorDecimals(b *testing.B) {
	needVectors(b)
	for _, verb := range []string{"%.17g", "%.16e", "%.2f"} {
		b.Run(verb, func(b *testing.B) {
			rng, text := rand.New(rand.NewPCG(11, 11)), make([]byte, vectorMargin)
			var s stretch
			for i := range stretchFields {
				s.starts[i] = len(text)
				text = fmt.Appendf(text, verb+"\n", rng.NormFloat64())
			}
			text = append(text, make([]byte, vectorMargin)...)
			for b.Loop() {
				copy(s.at[:], s.starts[:stretchFields])
				s.decimals(text, stretchFields, '.')
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*stretchFields), "ns/number")
		})
	}
}
