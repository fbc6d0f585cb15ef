package main

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/arch/arm64/arm64asm"
)

func TestEncodingsDisassembleToTheirText(t *testing.T) {
	for _, instruction := range []encoding{fadd, fsub, fcmeq, fmlaByElement} {
		for _, size := range []int{4, 8} {
			for r := range vec(32) {
				word, text := instruction.encode(size, r, (r+7)%32, (r+19)%32)
				decoded, err := arm64asm.Decode(binary.LittleEndian.AppendUint32(nil, word))
				require.NoError(t, err, text)
				require.Equal(t, text, decoded.String())
			}
		}
	}
}
