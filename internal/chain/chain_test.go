package chain_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/internal/chain"
)

func TestOrder(t *testing.T) {
	shapes := map[string]chain.Shape{
		"X": {Rows: 1e6, Cols: 100}, "W": {Rows: 100, Cols: 100}, "v": {Rows: 100, Cols: 1, Vector: true},
		"table": {Rows: -1, Cols: 100}, "D": {Rows: 1e4, Cols: 1e4}, "thin": {Rows: 1e4, Cols: 50},
		"P": {Rows: 1e4, Cols: 1e4, Sparse: true, Entries: 1e4}, "G": {Rows: 1e4, Cols: 1e4, Sparse: true, Entries: 1e6},
	}
	for text, want := range map[string]string{
		"X.T @ X @ v":        "X.T @ (X @ v)",
		"(X.T @ X) @ v":      "(X.T @ X) @ v",
		"v @ X.T @ X":        "(v @ X.T) @ X",
		"X @ W @ W":          "X @ (W @ W)",
		"W @ W @ W":          "(W @ W) @ W",
		"(X @ W @ W).T":      "(W.T @ W.T) @ X.T",
		"table @ W @ W":      "table @ (W @ W)",
		"W @ W @ v @ W @ W":  "((W @ (W @ v)) @ W) @ W",
		"D @ D @ thin":       "D @ (D @ thin)",
		"P @ P @ thin":       "(P @ P) @ thin",
		"G @ G @ thin":       "G @ (G @ thin)",
		" ( (W) ).T.T@W.T  ": "W @ W.T",
	} {
		e, err := chain.Parse(text)
		require.NoError(t, err)
		assert.Equal(t, want, chain.Order(e, func(name string) chain.Shape { return shapes[name] }).String(), text)
	}
}

func TestASyntaxErrorNamesItsPlace(t *testing.T) {
	for text, want := range map[string]string{
		"":                        `needs a name or "(" at its start`,
		"X @ @ v":                 `needs a name or "(" at character 5, after "X @ "`,
		"Ä * v":                   `needs "@", ".T" or its end at character 3, after "Ä "`,
		"X.t @ v":                 `needs "@", ".T" or its end at character 2, after "X"`,
		"X @ (X @ v":              `needs "@", ".T" or ")" at character 11`,
		"2 @ v":                   `needs a name or "(" at its start`,
		strings.Repeat("(", 40):   "is nested over 32 deep",
		strings.Repeat("A@", 300): "has over 256 factors",
	} {
		_, err := chain.Parse(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("X.T @ (X @ v).T")
	f.Fuzz(func(t *testing.T, text string) {
		if e, err := chain.Parse(text); err == nil {
			again, err := chain.Parse(e.String())
			require.NoError(t, err)
			require.Equal(t, e, again)
		} else {
			require.NotEmpty(t, err.Error())
		}
	})
}
