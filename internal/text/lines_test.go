package text

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/internal/compress"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/text/texttest"
)

func open(t testing.TB, content string) *File {
	t.Helper()
	file, err := Open(texttest.Input(t, texttest.File(t, "x.txt", content)))
	require.NoError(t, err)
	return file
}

// readLines stops with an error at the line "bad".
func readLines(ctx context.Context, file *File, size, maxLine int64) (all []string, err error) {
	for _, split := range file.Splits(size) {
		lines := file.Lines(ctx, split.Span, maxLine)
		for ; err == nil && lines.More(); lines.Skip() {
			if all = append(all, string(lines.Line())); all[len(all)-1] == "bad" {
				err = lines.Expected("good", lines.Line())
			}
		}
		err = cmp.Or(err, lines.Err())
		if lines.Close(); err != nil {
			return nil, err
		}
	}
	return all, nil
}

var lineEnd = regexp.MustCompile("\r\n|\r|\n")

// checkLines compares a file's lines with those that a regular expression finds.
func checkLines(t testing.TB, file *File, plain string, size, maxLine int64) {
	t.Helper()
	want := lineEnd.Split(plain, -1)
	if want[len(want)-1] == "" {
		want = want[:len(want)-1]
	}
	got, err := readLines(t.Context(), file, size, maxLine)
	for i, line := range want {
		if int64(len(line)) > maxLine {
			require.ErrorContains(t, err, fmt.Sprintf("x.txt:%d: the line is longer than the limit", i+1))
			return
		}
		if line == "bad" {
			require.ErrorContains(t, err, fmt.Sprintf(`x.txt:%d: expected good, found "bad"`, i+1))
			return
		}
	}
	require.NoError(t, err)
	require.True(t, slices.Equal(want, got), "size %d, limit %d: %.200q gave %.20q", size, maxLine, plain, got)
}

func TestSplitsNeverChangeTheLines(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	pieces := []string{"\n", "\n", "\r", "\r\n", "a", "\t", "é", "0123456789", "bad"}
	for range 300 {
		var plain strings.Builder
		for range rng.IntN(30) {
			plain.WriteString(pieces[rng.IntN(len(pieces))])
		}
		file := open(t, plain.String())
		for _, size := range []int64{1, 2, 3, 7, 20, 1000} {
			// A small limit makes a small window, so lines cross its edge.
			for _, maxLine := range []int64{1 + rng.Int64N(12), 10 + rng.Int64N(30), MaxLine} {
				checkLines(t, file, plain.String(), size, maxLine)
			}
		}
	}
}

func TestEveryWayOfStoringGivesTheSameLines(t *testing.T) {
	for _, plain := range []string{"", "é\r\n\r\nb\rc", "a\rb\r\nbad", strings.Repeat("0123456789 0123456789\r\n", 1000) + "bad\n"} {
		for name, stored := range texttest.Stored(t, plain) {
			file := open(t, stored)
			checkLines(t, file, plain, 5000, MaxLine)
			assert.Equal(t, plain[:min(len(plain), headSize)], string(file.Head()), name)
			if name != "plain" && name != "marked" {
				assert.Len(t, file.Splits(1), 1, name)
			}
		}
	}
	const bzip2 = "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\x3c\x85\x41\x12\x00\x00\x01\x41\x00\x00\x10\x30\x00\x20\x00\x30\xcc\x0c\x7a\x82\x71\x77\x24\x53\x85\x09\x03\xc8\x54\x11\x20"
	checkLines(t, open(t, bzip2), "a\nb\n", 1, MaxLine)
}

func TestLongLines(t *testing.T) {
	for _, length := range []int{windowSize - 2, windowSize - 1, windowSize, hugeLine - 2*vectorMargin, hugeLine + 5} {
		long := strings.Repeat("x", length)
		for _, end := range []string{"\n", "\r", "\r\n"} {
			file := open(t, long+end+"a"+end+long)
			for _, size := range []int64{100_000, 1 << 30} {
				got, err := readLines(t.Context(), file, size, int64(length))
				require.NoError(t, err)
				require.True(t, slices.Equal([]string{long, "a", long}, got), "%d %q %d", length, end, size)
				_, err = readLines(t.Context(), file, size, int64(length-1))
				require.ErrorContains(t, err, "x.txt:1: the line is longer")
			}
			_, err := readLines(t.Context(), open(t, long+end+"bad"), 1<<30, MaxLine)
			require.ErrorContains(t, err, `x.txt:2: expected good, found "bad"; the file ends there`)
		}
	}
}

func TestOneScanAtATimeHoldsAHugeLine(t *testing.T) {
	file := open(t, strings.Repeat("x", 2*hugeLine)+"\nshort\n")
	first := file.Lines(t.Context(), file.Span(), MaxLine)
	defer first.Close()
	require.True(t, first.More())

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := readLines(ctx, file, 1<<30, MaxLine)
	require.ErrorIs(t, err, context.DeadlineExceeded)

	first.Skip()
	got, err := readLines(t.Context(), file, 1<<30, MaxLine)
	require.NoError(t, err)
	assert.Len(t, got, 2)
	assert.Zero(t, memory.Mapped())
}

func TestDamagedStreams(t *testing.T) {
	var plain strings.Builder
	for i := range 20_000 {
		fmt.Fprintln(&plain, i*i)
	}
	read := func(content string) error {
		file, err := Open(texttest.Input(t, texttest.File(t, "x.txt", content)))
		if err == nil {
			_, err = readLines(t.Context(), file, 1, MaxLine)
		}
		return err
	}
	for name, packed := range map[string]string{"gzip": texttest.Gzip(t, plain.String()), "zstd": texttest.Zstd(t, plain.String(), 1<<16)} {
		require.NoError(t, read(packed))
		for _, length := range []int{4, 5, 6, 10, 11, len(packed) / 2, len(packed) - 8, len(packed) - 4, len(packed) - 1} {
			require.ErrorContains(t, read(packed[:length]), "x.txt is cut off: its "+name, length)
		}
		require.ErrorContains(t, read(packed[:len(packed)-1]+"\xff"), "x.txt has damaged "+name)
	}
	require.NoError(t, read(texttest.Zstd(t, "a\n", compress.MaxZstdWindow)))
	require.ErrorContains(t, read(texttest.Zstd(t, "a\n", 2*compress.MaxZstdWindow)), "above the limit of 32 MiB")
}

func TestAFileThatShrinksFailsTheScan(t *testing.T) {
	file := open(t, "a\nb\nc\n")
	require.NoError(t, os.Truncate(file.Name(), 4))
	_, err := readLines(t.Context(), file, 100, MaxLine)
	require.ErrorContains(t, err, "changed while it was being read")
}

func TestQuoteShortensAndEscapes(t *testing.T) {
	assert.Equal(t, `"a\x1b\xff"`, Quote([]byte("a\x1b\xff")))
	assert.Equal(t, `"`+strings.Repeat("x", 60)+`"...`, Quote([]byte(strings.Repeat("x", 61))))
}

func FuzzLines(f *testing.F) {
	f.Add("a\r\n\r\rbad\n0123456789\tx\r", uint8(3), uint8(20))
	f.Fuzz(func(t *testing.T, plain string, size, maxLine uint8) {
		plain = "-" + plain // So that it bears no magic.
		checkLines(t, open(t, plain), plain, 1+int64(size), 1+int64(maxLine))
	})
}
