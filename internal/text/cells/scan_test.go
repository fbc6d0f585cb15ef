package cells

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/text"
	"github.com/mapmm/mapmm/internal/text/texttest"
)

var shapeless = Layout{Rows: formats.Unknown, Cols: formats.Unknown}

func open(t testing.TB, content string) *text.File {
	file, err := text.Open(texttest.Input(t, texttest.File(t, "x", content)))
	require.NoError(t, err)
	return file
}

func scan(t testing.TB, y Layout, file *text.File, size int64) (cells []texttest.Cell, total formats.Tally, err error) {
	for _, split := range file.Splits(size) {
		tally, err := y.Scan(t.Context(), file, split.Span, text.MaxLine, func(batch formats.Cells) error {
			for _, c := range batch {
				cells = append(cells, texttest.At(c.Row, c.Col, c.Val))
			}
			return nil
		})
		if err != nil {
			return nil, total, err
		}
		total = total.Add(tally)
	}
	return cells, total, nil
}

func TestAnySpellingAndSplitGivesTheSameCells(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	pick := func(choices ...string) string { return choices[rng.IntN(len(choices))] }
	var content strings.Builder
	var want []texttest.Cell
	var tally formats.Tally
	for range 3 * batchSize {
		row, col := rng.Int64N(1<<62)>>rng.IntN(63), rng.Int64N(1<<62)>>rng.IntN(63)
		spelling := fmt.Sprintf(pick("%v", "%.17g", "%.18E", "%+.3f", "%.25e"), texttest.Value[float64](rng))
		v, _ := strconv.ParseFloat(spelling, 64)
		if spelling == "+NaN" {
			v = math.NaN()
		}
		fmt.Fprint(&content, pick("", "", "  ", "\t", "\n", "% note\n", " # note\r\n"), pick("", "", "", "+", "000"), row+1, pick(" ", "\t", "   "),
			col+1, pick(" ", "\t", "   "), spelling, pick("", "", " ", " % note"), pick("\n", "\r\n", "\r"))
		want = append(want, texttest.At(row, col, v))
		tally = tally.Add(formats.Tally{Records: 1, Rows: row + 1, Cols: col + 1})
	}
	file := open(t, content.String())
	for _, size := range []int64{97, 5000, 300_000, 1 << 30} {
		got, total, err := scan(t, shapeless, file, size)
		require.NoError(t, err)
		require.Equal(t, want, got)
		require.Equal(t, tally, total)
	}
}

func TestLongLinesOfCells(t *testing.T) {
	gap := strings.Repeat(" ", 300_000)
	got, _, err := scan(t, shapeless, open(t, "1 1"+gap+"1.5\n2 2"+gap+"2\r3 3"+gap+gap+gap+gap+"3\r4 4 4"), 1<<30)
	require.NoError(t, err)
	assert.Equal(t, []texttest.Cell{texttest.At(0, 0, 1.5), texttest.At(1, 1, 2), texttest.At(2, 2, 3), texttest.At(3, 3, 4)}, got)

	// The second line ends just before the place of the first one's LF.
	got, _, err = scan(t, shapeless, open(t, "1 1"+gap+"11\n2 2"+gap+"2\r3 3 3\n"), 1<<30)
	require.NoError(t, err)
	assert.Len(t, got, 3)
}

func TestBadLines(t *testing.T) {
	for line, want := range map[string]string{
		"1 2":                      `expected a row, a column and a value, separated by spaces, found "1 2"`,
		"1 2 3 4":                  `found "1 2 3 4"`,
		"1,2,3":                    `found "1,2,3"`,
		"1 2.5":                    `found "1 2.5"`,
		"1 2-3":                    `found "1 2-3"`,
		"1 2 3,5":                  `expected a number, found "3,5"`,
		"1 2 3e":                   `expected a number, found "3e"`,
		"1 2 3\x00":                `expected a number, found "3\x00"`,
		"i j v":                    `expected a row number from 1 to 2^62, found "i"`,
		"1 2.5 3":                  `expected a column number from 1 to 2^62, found "2.5"`,
		"18446744073709551617 1 1": `expected a row number from 1 to 2^62`,
		"0 0 0":                    "row 0 does not exist: indices start at 1",
		"1 -2 1":                   "column -2 does not exist",
		"6 1 1":                    "row 6 is outside the declared 5 rows",
		"1 8 1":                    "column 8 is outside the declared 7 columns",
	} {
		file := open(t, "1 1 1\r\n\n"+line+"\n2 2 2\n")
		for _, size := range []int64{3, 100} {
			_, _, err := scan(t, Layout{Rows: 5, Cols: 7}, file, size)
			require.ErrorContains(t, err, "x:3: ")
			assert.ErrorContains(t, err, want)
		}
	}
}

// FuzzScan holds the one-pass parser to the one that takes lines apart.
func FuzzScan(f *testing.F) {
	f.Add("1 2 3.5e-7\r\n 123456789\t2 -.5 \r% c\n3 3 nan", false)
	f.Add("1 2\n0000000000000000000003 4 \n", true)
	f.Fuzz(func(t *testing.T, content string, pattern bool) {
		file, y := open(t, "\n"+content), shapeless
		y.Pattern = pattern
		got, _, err := scan(t, y, file, 1<<30)

		var want []texttest.Cell
		lines := file.Lines(t.Context(), file.Span(), text.MaxLine)
		defer lines.Close()
		for ; lines.More(); lines.Skip() {
			cell, found, wantErr := y.parse(lines)
			if wantErr != nil {
				require.EqualError(t, err, wantErr.Error())
				return
			}
			if found {
				want = append(want, texttest.At(cell.Row, cell.Col, cell.Val))
			}
		}
		require.NoError(t, err)
		require.Equal(t, want, got)
	})
}
