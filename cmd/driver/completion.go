package main

import (
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/mapmm/mapmm/internal/cli"
)

// newCompletion replaces cobra's own command, which takes an unknown shell for a success.
func newCompletion(s *settings) *cobra.Command {
	return &cobra.Command{
		Use:   "completion SHELL",
		Short: "Print the completion script for bash, zsh, fish or powershell",
		Example: `  source <(driver completion bash)
  driver completion zsh > "${fpath[1]}/_driver"
  driver completion fish > ~/.config/fish/completions/driver.fish
  driver completion powershell | Out-String | Invoke-Expression`,
		ValidArgs: []string{"bash", "zsh", "fish", "powershell"},
		RunE: s.action(func(cmd *cobra.Command, args []string) (err error) {
			var script strings.Builder
			switch root := cmd.Root(); args[0] {
			case "bash":
				err = root.GenBashCompletionV2(&script, true)
			case "zsh":
				err = root.GenZshCompletion(&script)
			case "fish":
				err = root.GenFishCompletion(&script, true)
			case "powershell":
				err = root.GenPowerShellCompletionWithDesc(&script)
			default:
				err = cli.Usagef("there is no completion for %q; use %s", args[0], english.WordSeries(cmd.ValidArgs, "or"))
			}
			if err != nil {
				return err
			}
			return cli.Print(script.String())
		}),
	}
}
