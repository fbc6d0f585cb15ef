package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/mapmm/mapmm/cluster/spark"
	"github.com/mapmm/mapmm/internal/cli"
)

// sparkFlags say which Spark to use.
type sparkFlags struct {
	options spark.Options
	client  *spark.Client
}

func (f *sparkFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.options.Master, "spark", "", "run on the Spark at `MASTER`, whose executors share --scratch with this machine")
	// A value may hold commas and spaces, so only the lines of the variable separate settings.
	flags.Var(cli.List(&f.options.Conf, "\n", spark.ParseConf), "spark-conf", "give Spark the setting `K=V`; may be repeated")
	flags.StringVar(&f.options.Worker, "spark-worker", "", "ship the worker program in `FILE` to Spark (default: the one beside the driver)")
	cli.Complete(cmd, "spark-worker", cobra.ShellCompDirectiveDefault)
}

// settleSpark makes Spark the executor if the flags ask for that.
func (s *settings) settleSpark(cmd *cobra.Command) (err error) {
	opts := s.spark.options
	switch flags := cmd.Flags(); {
	case opts.Master == "" && (flags.Changed("spark") || flags.Changed("spark-conf") || flags.Changed("spark-worker")):
		return cli.Usagef("no Spark master was given; add --spark MASTER, such as spark://host:7077")
	case opts.Master == "":
		return nil
	case len(s.cluster.options.Addresses) > 0:
		return cli.Usagef("--spark and --cluster, or their variables, both say where to run; drop one")
	case s.options.Scratch == "":
		return cli.Usagef("--spark needs --scratch: a folder that the executors have too, or s3://BUCKET/PREFIX")
	}
	opts.Scratch, opts.SharedDirs = s.options.Scratch, s.cluster.options.SharedDirs
	if s.Verbose {
		opts.Log = os.Stderr
	} else if !s.Quiet {
		opts.Waiting = func() { fmt.Fprintln(os.Stderr, "waiting for Spark to grant an executor; --verbose shows its log") }
	}
	if s.spark.client, err = spark.NewClient(opts); err == nil {
		s.options.Executor = s.spark.client
	}
	return err
}

func (f *sparkFlags) close() {
	if f.client != nil {
		f.client.Close()
	}
}
