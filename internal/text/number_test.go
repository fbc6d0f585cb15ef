package text

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
)

var grammar = regexp.MustCompile(`^[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)([eEdD][-+]?[0-9]+)?|[iI][nN][fF]([iI][nN][iI][tT][yY])?|[nN][aA][nN])$`)

// reference parses a spelling that fits the grammar.
func reference(t testing.TB, spelling string) float64 {
	if strings.HasSuffix(strings.ToLower(spelling), "nan") {
		return math.NaN()
	}
	v, err := strconv.ParseFloat(strings.ReplaceAll(strings.ToLower(spelling), "d", "e"), 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		t.Fatal(err)
	}
	return v
}

func checkValid(t testing.TB, spelling string) {
	got, ok := ParseFloat([]byte(spelling))
	if want := reference(t, spelling); !ok || math.Float64bits(got) != math.Float64bits(want) {
		t.Fatalf("%q: got %v, %v; want %v", spelling, got, ok, want)
	}
}

func checkAny(t testing.TB, spelling string) {
	if grammar.MatchString(spelling) && len(spelling) <= maxNumber {
		checkValid(t, spelling)
	} else if v, ok := ParseFloat([]byte(spelling)); ok {
		t.Fatalf("%q is no number, but gave %v", spelling, v)
	}
}

var spellings = strings.Fields(`0 -0 +0.0 0e999 1 12. .5 -.5e1 +1.5 1.0D+00 2d-3 1E5 1e0005 1e00005 007 0.000000000000000000000000123
	nan NaN -nan +NAN inf -Inf +INFINITY 1e309 -1e400 1e-400 1e99999999999999999999 4.9E-324 2.4703282292062327e-324 2.4703282292062328e-324
	2.2250738585072011e-308 2.2250738585072014e-308 1.7976931348623157e308 1.7976931348623158e308 1.7976931348623159e308
	9007199254740993 9007199254740992.9999 9007199254740993.0001 9999999999999999999 18446744073709551616 1844674407.3709551616
	0.18446744073709551616 00000000000000000000001.5 0.00012345678901234567 1e23 8.41e21 123456789012345678901234567890 9999999999999999999e-326
	. - + e5 .e5 1e 1e+ --1 +-1 1.2.3 1e5.0 0x10 0x1p3 1_000 1,5 infin nana 1f 1e1d1 dan ١`)

func TestParseFloatOnChosenSpellings(t *testing.T) {
	for _, spelling := range append(spellings, "", " 1", "1 ", "1\x00", "1."+strings.Repeat("3", 2000), strings.Repeat("1", maxNumber+1)) {
		checkAny(t, spelling)
	}
}

func TestParseFloatEqualsStrconv(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	digits := func(n int) string { return fmt.Sprintf("%019d%019d", rng.Uint64N(1e19), rng.Uint64N(1e19))[:n] }
	for range 30_000 {
		v := math.Float64frombits(rng.Uint64N(math.Float64bits(math.MaxFloat64)))
		checkValid(t, strconv.FormatFloat(v, 'e', rng.IntN(22)-1, 64))
		checkValid(t, strconv.FormatFloat(rng.NormFloat64()*math.Pow10(rng.IntN(16)-8), 'f', rng.IntN(26)-1, 64))
		checkValid(t, fmt.Sprintf("%s.%se%d", digits(rng.IntN(12)), digits(1+rng.IntN(12)), rng.IntN(700)-350))
		checkValid(t, strconv.FormatUint(rng.Uint64()>>rng.IntN(14), 10))
	}
}

func TestParseFloatNearMidpoints(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for range 4_000 {
		// Halfway between a 53-bit mantissa and the next.
		midpoint := new(big.Float).SetUint64(1<<53 | rng.Uint64N(1<<53) | 1)
		midpoint.SetMantExp(midpoint, rng.IntN(2080)-1110)
		for digits := 16; digits <= 18; digits++ {
			checkValid(t, midpoint.Text('e', digits))
		}
	}
}

func TestOrdinaryNumbersNeedNoFallback(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	for _, verb := range []string{"%v", "%.17g", "%.16e", "%.18e", "%.6f", "%.0f"} {
		fallbacks := 0
		for range 2000 {
			padded := append(fmt.Appendf(nil, verb, rng.NormFloat64()*math.Pow10(rng.IntN(9)-4)), make([]byte, 1+padding)...)
			if _, _, ok := cursorAt(padded).decimal(); !ok {
				fallbacks++
			}
		}
		assert.Less(t, fallbacks, 20, verb)
	}
}

func TestPowersOfTen(t *testing.T) {
	for i, got := range powersOfTen {
		power, _, err := big.ParseFloat(fmt.Sprint("1e", i+minPower), 10, 2000, big.ToZero)
		require.NoError(t, err)
		exponent := power.MantExp(power)
		want, _ := power.SetMantExp(power, 128).Int(nil)
		require.Equal(t, want.Text(16), fmt.Sprintf("%016x%016x", got, powerRests[i]), i+minPower)
		require.Equal(t, exponent-1, (i+minPower)*log2Of10>>16, i+minPower)
	}
}

func TestParseWhole(t *testing.T) {
	for spelling, want := range map[string]int64{"7": 7, "+7": 7, "-1": -1, "007": 7, "3.0": 3, "1.200000e+01": 12, "4611686018427387903": 1<<62 - 1} {
		got, ok := ParseWhole([]byte(spelling))
		assert.True(t, ok, spelling)
		assert.Equal(t, want, got)
	}
	for _, spelling := range []string{"", "1.5", "nan", "inf", "9007199254740993.0", "9223372036854775808", "1_0", "0x1"} {
		_, ok := ParseWhole([]byte(spelling))
		assert.False(t, ok, spelling)
	}
}

func TestAppendFloatSpellings(t *testing.T) {
	for want, v := range map[string]float64{
		"0": 0, "-0": math.Copysign(0, -1), "-3": -3, "1234567": 1234567, "0.1": 0.1, "1e-05": 1e-5, "1e+22": 1e22,
		"5e-324": 5e-324, "NaN": math.NaN(), "Infinity": math.Inf(1), "-Infinity": math.Inf(-1),
	} {
		assert.Equal(t, "x"+want, string(AppendFloat([]byte("x"), v)))
	}
	for want, v := range map[string]float32{
		"0.1": 0.1, "16777216": 1 << 24, "1.0737418e+09": 1 << 30, "3.4028235e+38": math.MaxFloat32, "NaN": float32(math.NaN()),
		"7.0385307e-26": math.Float32frombits(0x15ae43fd),
	} {
		assert.Equal(t, "x"+want, string(AppendFloat([]byte("x"), v)))
	}
}

func TestAppendFloatReadsBack(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	for range 50_000 {
		wide := math.Float64frombits(rng.Uint64N(math.Float64bits(math.Inf(1))))
		narrow := math.Float32frombits(rng.Uint32N(math.Float32bits(math.MaxFloat32)))
		spelling := string(AppendFloat(nil, narrow))
		direct, _ := strconv.ParseFloat(spelling, 32)
		if reference(t, string(AppendFloat(nil, wide))) != wide || float32(direct) != narrow || float32(reference(t, spelling)) != narrow {
			t.Fatalf("%v or %v does not read back", wide, narrow)
		}
	}
}

func TestAppendFloatEqualsStrconv(t *testing.T) {
	rng := rand.New(rand.NewPCG(6, 6))
	for range 100_000 {
		short := reference(t, fmt.Sprintf("%de%d", rng.Int64N(1e17)>>rng.IntN(57), rng.IntN(60)-40))
		dyadic := math.Ldexp(float64(rng.Int64()>>rng.IntN(63)), rng.IntN(90)-70)
		for _, v := range []float64{math.Float64frombits(rng.Uint64()), rng.NormFloat64() * math.Pow10(rng.IntN(14)-6), short, dyadic} {
			if got, want := AppendFloat(nil, v), appendSlowly(nil, v); string(got) != string(want) {
				t.Fatalf("got %s, want %s", got, want)
			}
			if got, want := AppendFloat(nil, float32(v)), appendSlowly(nil, float32(v)); string(got) != string(want) {
				t.Fatalf("float32: got %s, want %s", got, want)
			}
		}
	}
}

func TestAppendRowsAtEveryExponent(t *testing.T) {
	var values []float64
	for exponent := range uint64(2 * 2048) {
		for _, fraction := range []uint64{0, 1, 1 << 29, 1 << 51, 1<<52 - 1} {
			values = append(values, math.Float64frombits(exponent<<52|fraction), math.Pow10(int(exponent%640)-325))
		}
	}
	var narrow []float32
	var want, wantNarrow []byte
	for _, v := range values {
		narrow = append(narrow, float32(v))
		want, wantNarrow = append(appendSlowly(want, v), ' '), append(appendSlowly(wantNarrow, float32(v)), ' ')
	}
	assert.Equal(t, strings.Split(string(want), " "), strings.Split(string(AppendRows(nil, values, ' ', 0, 1<<40)), " "))
	assert.Equal(t, strings.Split(string(wantNarrow), " "), strings.Split(string(AppendRows(nil, narrow, ' ', 0, 1<<40)), " "))
}

func TestAppendEntries(t *testing.T) {
	rng := rand.New(rand.NewPCG(12, 12))
	// The first entry belongs to no row, as in a view.
	entries, want := blocks.Sparse[float64]{Ptr: []int64{1}, Col: []int64{0}, Val: []float64{0}}, []byte("x")
	for row := int64(0); row < blocks.MaxDimension; row += 1 + row/8 {
		for range pick(rng, 1, 2, 150) {
			col := pick(rng, 0, 1e8-2, 1e8-1, blocks.MaxDimension-1, rng.Int64N(blocks.MaxDimension)>>rng.IntN(62))
			v := pick(rng, rng.NormFloat64(), math.Float64frombits(rng.Uint64()), -7, 0.5, math.Inf(-1))
			entries.Col, entries.Val = append(entries.Col, col), append(entries.Val, v)
			want = fmt.Appendf(want, "%d %d %s\n", row+1, col+1, appendSlowly(nil, v))
		}
		entries.Row, entries.Ptr = append(entries.Row, row), append(entries.Ptr, int64(len(entries.Col)))
	}
	assert.Equal(t, string(want), string(AppendEntries([]byte("x"), &entries)))
}

func FuzzParseFloat(f *testing.F) {
	for _, spelling := range spellings {
		f.Add(spelling)
	}
	f.Fuzz(func(t *testing.T, spelling string) { checkAny(t, spelling) })
}

func BenchmarkAppendFloat(b *testing.B) {
	rng := rand.New(rand.NewPCG(5, 5))
	var out []byte
	b.Run("float64", func(b *testing.B) {
		for b.Loop() {
			out = AppendFloat(out[:0], rng.Float64())
		}
	})
	b.Run("float32", func(b *testing.B) {
		for b.Loop() {
			out = AppendFloat(out[:0], rng.Float32())
		}
	})
}
