package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{
		`C:\data\"größe" 行列 × 2.npy`: `C:\data\"größe" 行列 × 2.npy`,
		"a\nb\r\tc\x00\x7f":          `a\nb\r\tc\x00\x7f`,
		"\x1b[31m\u009b":             `\x1b[31m\u009b`,
		"\u202eypn\u2028":            `\u202eypn\u2028`,
		"caf\xe9\x9b":                `caf\xe9\x9b`,
	} {
		assert.Equal(t, want, Printable(text))
	}
}

func TestSize(t *testing.T) {
	var got int64
	size := Size(&got, 1)
	for text, want := range map[string]int64{"2GiB": 2 << 30, "256 mib": 256 << 20, "1.5G": 1.5e9, "1.5Gi": 3 << 29, "200MB": 200e6, "4096": 4096} {
		require.NoError(t, size.Set(text))
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{"", "G", "-1G", "1,5G", "50%", "NaN", "8EiB", "1e99"} {
		assert.ErrorContains(t, size.Set(text), "is not a size", text)
	}
}

func TestCountIsDecimal(t *testing.T) {
	var got int
	count := Count(&got, 1, 99)
	require.NoError(t, count.Set("010"))
	assert.Equal(t, 10, got)
	for _, text := range []string{"", "0", "100", "-1", "0x10", "1.5", "18446744073709551616"} {
		assert.ErrorContains(t, count.Set(text), "is not a whole number from 1 to 99", text)
	}
}
