package cluster

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestProgramsThatStartTogetherShareOneDefaultKey(t *testing.T) {
	for _, variable := range []string{"XDG_CONFIG_HOME", "HOME", "AppData"} {
		t.Setenv(variable, t.TempDir())
	}
	keys := make([]Key, 8)
	var group sync.WaitGroup
	for i := range keys {
		group.Go(func() {
			var err error
			keys[i], err = ReadKey("")
			assert.NoError(t, err)
		})
	}
	group.Wait()
	for _, key := range keys {
		assert.Equal(t, keys[0].secret(), key.secret())
	}
	path, err := defaultKeyFile()
	require.NoError(t, err)
	entries, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	require.Len(t, entries, 1)
	info, err := entries[0].Info()
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
}

func TestParseAddress(t *testing.T) {
	for text, want := range map[string]string{
		"node1": "node1:7946", "node1:80": "node1:80", ":0": ":0", "::1": "[::1]:7946", "[::1]": "[::1]:7946", "[::1]:5": "[::1]:5",
		"": "", "http://node1:80": "", "node1:http": "", "node1:70000": "", "a b:1": "", "user@node1": "",
	} {
		got, err := ParseAddress(text)
		assert.Equal(t, want, got, text)
		assert.Equal(t, want == "", err != nil, text)
	}
}
