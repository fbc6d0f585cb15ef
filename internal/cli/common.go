package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"
)

// KeyFileUsage is the help of --key-file.
const KeyFileUsage = "the cluster's key is in `FILE` (default: one in your configuration folder, made on first use)"

// Common is the flags that all commands of all programs have.
type Common struct{ JSON, Quiet, Verbose, Version bool }

// AddFlags adds them to a program, with the help of the first three.
func (c *Common) AddFlags(root *cobra.Command, json, quiet, verbose string) {
	flags := root.PersistentFlags()
	flags.BoolVar(&c.JSON, "json", false, json)
	flags.BoolVarP(&c.Quiet, "quiet", "q", false, quiet)
	flags.BoolVarP(&c.Verbose, "verbose", "v", false, verbose)
	flags.BoolVar(&c.Version, "version", false, "print the version")
}

// Settle reads the variables of all flags that were not given.
func (c *Common) Settle(cmd *cobra.Command) error {
	flags := cmd.Flags()
	if err := ReadEnvironment(flags); err != nil {
		return err
	}
	if c.Quiet && c.Verbose {
		if flags.Changed("quiet") == flags.Changed("verbose") {
			return Usagef("%s and %s contradict each other; drop one", origin(cmd, "quiet"), origin(cmd, "verbose"))
		}
		c.Quiet, c.Verbose = flags.Changed("quiet"), flags.Changed("verbose")
	}
	return nil
}

// origin names what set a flag: the flag itself, or else its variable.
func origin(cmd *cobra.Command, flag string) string {
	if cmd.Flags().Changed(flag) {
		return "--" + flag
	}
	return Variable(flag)
}

// PrintVersion answers --version.
func (c *Common) PrintVersion(cmd *cobra.Command) error {
	platform := runtime.GOOS + "/" + runtime.GOARCH
	if c.JSON {
		return PrintJSON(map[string]string{"version": Version(), "go": runtime.Version(), "platform": platform})
	}
	return Print(fmt.Sprintf("mapmm %s %s (%s, %s)\n", cmd.Root().Name(), Version(), runtime.Version(), platform))
}

// AddResourceFlags adds --threads, --memory and --scratch.
func AddResourceFlags(cmd *cobra.Command, threads *int, memory *int64, leastMemory int64, scratch *string) {
	const mostThreads = 1 << 16
	flags := cmd.Flags()
	flags.Var(Count(threads, 1, mostThreads), "threads", "use at most `N` threads (default: one for each core)")
	flags.Var(Size(memory, leastMemory), "memory", "cap memory at `SIZE`, such as 2GiB (default: half of the machine's)")
	flags.StringVar(scratch, "scratch", "", "spill past the cap into `DIR` (default: $TMPDIR, or else /var/tmp); an s3:// prefix takes only what Spark shares")
	Complete(cmd, "scratch", cobra.ShellCompDirectiveFilterDirs)
}

// AllowThreads lets so many threads run at once. Under a CPU quota, Go runs fewer than there are cores.
func AllowThreads(threads int) {
	if threads = min(threads, runtime.NumCPU()); threads > runtime.GOMAXPROCS(0) {
		runtime.GOMAXPROCS(threads)
	}
}
