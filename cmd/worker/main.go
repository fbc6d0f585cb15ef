// Command worker is the daemon of a mapmm cluster, and what Spark's tasks run. It owns
// only flags and logging: the work is that of packages cluster and spark.
package main

import (
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/mapmm/mapmm/cluster"
	"github.com/mapmm/mapmm/cluster/spark"
	"github.com/mapmm/mapmm/formats/ignite"
	"github.com/mapmm/mapmm/internal/cli"
	"github.com/mapmm/mapmm/mapmm"
)

func main() { os.Exit(cli.Main(newRoot())) }

type settings struct {
	cli.Common
	options cluster.WorkerOptions
	keyFile string
	// sparkProtocol is set if the worker is one task of a Spark stage.
	sparkProtocol string
}

func newRoot() *cobra.Command {
	s := &settings{}
	root := &cobra.Command{
		Use: "worker",
		Long: `Run the tasks of any driver that has the cluster's key.

Workers find each other from any one address, in any order. On SIGTERM or Ctrl-C
a worker finishes what it has and leaves; its jobs go on without it.

Each flag is also a variable: MAPMM_MEMORY=2GiB stands for --memory 2GiB.`,
		Example: `  worker --data-dir /data
  worker --listen node2:7946 --join node1:7946 --key-file cluster.key --data-dir /data`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return cli.Usagef("worker takes only flags, and has no place for %q; see 'worker --help'", args[0])
			}
			return nil
		},
		RunE: s.run,
	}
	root.SetFlagErrorFunc(cli.FlagError)
	flags, opts := root.Flags(), &s.options
	flags.SortFlags = false
	flags.Var(cli.Parsed(&opts.Listen, cluster.ParseAddress), "listen", "listen at `ADDR`, its only port (default: "+cluster.DefaultAddress+")")
	flags.StringVar(&opts.Advertise, "advertise", "", "tell others to reach it at `ADDR` (default: where it listens)")
	flags.Var(cli.List(&opts.Join, ",", cluster.ParseAddress), "join", "join the workers at `ADDR[,ADDR]`; a name may stand for several")
	flags.StringVar(&s.keyFile, "key-file", "", cli.KeyFileUsage)
	flags.Var(cli.Folders(&opts.DataDirs), "data-dir", "read and write only under `DIR`; may be repeated (default: the working folder)")
	flags.Var(cli.List(&opts.IgniteNodes, ",", ignite.ParseAddress), "ignite", "read caches itself from the Ignite nodes at `ADDR[,ADDR]`, and from no others")
	flags.StringVar(&opts.Zone, "zone", "", "the `NAME` of its rack or zone, within which data is moved first")
	cli.AddResourceFlags(root, &opts.Threads, &opts.Memory, mapmm.MinMemory, &opts.Scratch)
	flags.StringVar(&s.sparkProtocol, spark.BatchFlag, "", "")
	flags.Lookup(spark.BatchFlag).Hidden = true
	s.AddFlags(root, "log as JSON", "log only warnings", "also log the gossip")
	return root
}

func (s *settings) run(cmd *cobra.Command, _ []string) (err error) {
	if s.Version {
		return s.PrintVersion(cmd)
	}
	if s.sparkProtocol != "" {
		return spark.Work(cmd.Context(), s.sparkProtocol, os.Stdin, os.Stdout)
	}
	if err := s.Settle(cmd); err != nil {
		return err
	}
	cli.AllowThreads(s.options.Threads)
	if s.options.Key, err = cluster.ReadKey(s.keyFile); err != nil {
		return err
	}
	s.options.Log = s.newLog()
	worker, err := cluster.NewWorker(s.options)
	if err != nil {
		return err
	}
	return worker.Run(cmd.Context())
}

func (s *settings) newLog() *slog.Logger {
	options := &slog.HandlerOptions{Level: slog.LevelInfo}
	if s.Quiet {
		options.Level = slog.LevelWarn
	} else if s.Verbose {
		options.Level = slog.LevelDebug
	}
	if s.JSON {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}
