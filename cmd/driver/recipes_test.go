package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheRecipesRun(t *testing.T) {
	page, err := os.ReadFile("../../docs/recipes.md")
	require.NoError(t, err)
	dir, commands := t.TempDir(), 0
	require.NoError(t, os.CopyFS(dir, os.DirFS("../../examples")))
	for line := range strings.Lines(string(page)) {
		if arguments, isCommand := strings.CutPrefix(line, "    driver "); isCommand {
			command := exec.CommandContext(t.Context(), driverBinary(t), strings.Fields(strings.ReplaceAll(arguments, "'", ""))...)
			command.Dir, commands = dir, commands+1
			out, err := command.CombinedOutput()
			require.NoError(t, err, "%s%s", line, out)
		}
	}
	assert.Greater(t, commands, 7)
	classes, err := os.ReadFile(filepath.Join(dir, "classes.csv"))
	require.NoError(t, err)
	assert.Equal(t, "row,column,value\n101,0,4.625\n102,0,21\n103,0,2.625\n", string(classes))
}
