package spill

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestALookThatCannotBeReadIsAnError(t *testing.T) {
	file, err := NewStore(t.TempDir(), 0).NewMapped()
	require.NoError(t, err)
	defer func() { require.NoError(t, file.Close()) }()
	require.NoError(t, file.Put(1, bytes.Repeat([]byte{7}, SlabBytes)))

	var last byte
	look := func(data []byte) { last = data[SlabBytes-1] }
	require.NoError(t, file.Look(1, 2, look))
	assert.EqualValues(t, 7, last)

	require.NoError(t, file.file.disk.Truncate(SlabBytes))
	assert.ErrorContains(t, file.Look(1, 2, look), "cannot use the scratch folder")
}

func TestBorrowedMemoryIsMissingUntilItIsGivenBack(t *testing.T) {
	store := NewStore(t.TempDir(), 3*extentSize)
	first, giveBack := store.Borrow(2*extentSize + 1)
	second, _ := store.Borrow(9 * extentSize)
	giveBack()
	third, _ := store.Borrow(9 * extentSize)
	assert.Equal(t, []int64{2 * extentSize, extentSize, 2 * extentSize}, []int64{first, second, third})
}
