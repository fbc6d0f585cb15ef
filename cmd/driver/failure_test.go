package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var extensions = []string{".npy", ".npz", ".mtx", ".ijv"}

// site is a folder for operands, with folders "out" and "scratch" in it.
type site struct {
	t       *testing.T
	dir     string
	earlier map[string]string
}

// newSite makes a site that has an earlier output, out/C with the extension.
func newSite(t *testing.T, extension string) site {
	s := site{t: t, dir: t.TempDir()}
	require.NoError(t, os.Mkdir(s.path("out"), 0o700))
	require.NoError(t, os.Mkdir(s.path("scratch"), 0o700))
	s.driver("generate", "2x3", "-o", "out/C"+extension).succeeds()
	s.earlier = filesIn(t, s.path("out"))
	return s
}

func (s site) path(name string) string { return filepath.Join(s.dir, name) }

func (s site) driver(args ...string) *process {
	return newDriver(s.t, s.dir, append(args, "--scratch", "scratch")...)
}

// assertUntouched checks that the earlier output is as it was, and that nothing else is left.
func (s site) assertUntouched() {
	s.t.Helper()
	assert.Equal(s.t, s.earlier, filesIn(s.t, s.path("out")))
	assert.Empty(s.t, filesIn(s.t, s.path("scratch")))
}

func forEachFormat(t *testing.T, test func(t *testing.T, s site, extension string)) {
	for _, extension := range extensions {
		t.Run(extension, func(t *testing.T) {
			t.Parallel()
			test(t, newSite(t, extension), extension)
		})
	}
}

func TestShapeMismatchLeavesNothing(t *testing.T) {
	forEachFormat(t, func(_ *testing.T, s site, extension string) {
		a := "A" + extension
		s.driver("generate", "30x20", "-o", a).succeeds()
		s.driver("multiply", a, a, "-o", "out/C"+extension).
			fails(1, `cannot multiply A.... \(30 × 20\) by A.... \(30 × 20\): the inner dimensions are 20 and 30; add --transpose-a`)
		// One cell is no scalar, and is not broadcast.
		s.driver("generate", "1x1", "-o", a).succeeds()
		s.driver("generate", "3x1", "-o", "B"+extension).succeeds()
		s.driver("multiply", a, "B"+extension, "-o", "out/C"+extension).fails(1, `cannot multiply A.... \(1 × 1\) by B.... \(3 × 1\): .*`)
		s.assertUntouched()
	})
}

func TestTruncatedInputLeavesNothing(t *testing.T) {
	forEachFormat(t, func(t *testing.T, s site, extension string) {
		a := "A" + extension
		for _, density := range []string{"1", "0.1"} {
			s.driver("generate", "200x200", "--density", density, "-o", a).succeeds()
			whole, err := os.Stat(s.path(a))
			require.NoError(t, err)
			for _, size := range []int64{whole.Size() - 100, whole.Size() / 2, 30} {
				require.NoError(t, os.Truncate(s.path(a), size))
				s.driver("multiply", a, a, "-o", "out/C"+extension).fails(1, `.*A\`+extension+`.*(truncated|cut off).*`)
				s.assertUntouched()
			}
		}
	})
}

func TestOutputMayNameAnInput(t *testing.T) {
	forEachFormat(t, func(t *testing.T, s site, extension string) {
		a := "out/C" + extension
		s.driver("generate", "150x100", "-o", a).succeeds()
		s.driver("multiply", a, a, "--transpose-a", "-o", "scratch/C"+extension).succeeds()
		s.driver("multiply", a, a, "--transpose-a", "-o", a).succeeds()
		assert.Equal(t, filesIn(t, s.path("scratch")), filesIn(t, s.path("out")))
		s.driver("convert", a, "-o", a).succeeds()
		assert.Equal(t, filesIn(t, s.path("scratch")), filesIn(t, s.path("out")))
	})
}
