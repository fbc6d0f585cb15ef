package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/mapmm/mapmm/cluster"
	"github.com/mapmm/mapmm/internal/cli"
)

// clusterFlags say which cluster to use.
type clusterFlags struct {
	options cluster.Options
	keyFile string
	made    *cluster.Client
}

func (c *clusterFlags) add(cmd *cobra.Command, usage string) {
	cmd.Flags().Var(cli.List(&c.options.Addresses, ",", cluster.ParseAddress), "cluster", usage)
	cmd.Flags().StringVar(&c.keyFile, "key-file", "", cli.KeyFileUsage)
	cli.Complete(cmd, "key-file", cobra.ShellCompDirectiveDefault)
}

// addForJob also adds what only a job needs.
func (c *clusterFlags) addForJob(cmd *cobra.Command) {
	c.add(cmd, "run on the workers that the one at `ADDR[,ADDR]` knows of (default: in this process)")
	cmd.Flags().Var(cli.Folders(&c.options.SharedDirs), "shared-dir", "workers have the same files under `DIR`; needed only if you cannot write there")
	cli.Complete(cmd, "shared-dir", cobra.ShellCompDirectiveFilterDirs)
}

func (c *clusterFlags) client() (_ *cluster.Client, err error) {
	if c.made != nil {
		return c.made, nil
	}
	if c.options.Key, err = cluster.ReadKey(c.keyFile); err == nil {
		c.made, err = cluster.NewClient(c.options)
	}
	return c.made, err
}

func newKeygen(s *settings) *cobra.Command {
	return &cobra.Command{
		Use:   "keygen FILE",
		Short: "Make the key of a cluster",
		Long: `Write a new key to FILE, which only you can read. Give it to every worker and
driver of the cluster with --key-file. Whoever has it can read all that the
workers can, under their --data-dir.`,
		Example:           "  driver keygen cluster.key",
		ValidArgsFunction: completeOperands(1),
		RunE: s.action(func(_ *cobra.Command, args []string) error {
			switch err := cluster.WriteKey(args[0]); {
			case errors.Is(err, fs.ErrExist):
				return fmt.Errorf("%s exists, and a cluster may depend on it; remove it first, or choose another name", args[0])
			case err != nil:
				return err
			case s.JSON:
				return cli.PrintJSON(map[string]string{"output": args[0]})
			case !s.Quiet:
				fmt.Fprint(os.Stderr, table([][]string{{"wrote", args[0]}}))
			}
			return nil
		}),
	}
}

func newStatus(s *settings) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "List the workers of a cluster",
		Example: "  driver status --cluster node1:7946 --key-file cluster.key",
		RunE:    s.action(s.status),
	}
	s.cluster.add(cmd, "ask the worker at `ADDR[,ADDR]` (default: "+cluster.DefaultAddress+")")
	return cmd
}

type workerStatusJSON struct {
	Name     string `json:"name"`
	Address  string `json:"address"`
	Zone     string `json:"zone"`
	Kernel   string `json:"kernel"`
	Threads  int    `json:"threads"`
	Memory   int64  `json:"memory_bytes"`
	Jobs     int    `json:"jobs"`
	Draining bool   `json:"draining"`
	Failure  string `json:"failure,omitzero"`
}

func (s *settings) status(cmd *cobra.Command, _ []string) error {
	client, err := s.cluster.client()
	if err != nil {
		return err
	}
	workers, err := client.Status(cmd.Context())
	if err != nil {
		return err
	}
	object := map[string][]workerStatusJSON{"workers": {}, "unreachable": {}}
	rows := [][]string{{"NAME", "ADDRESS", "ZONE", "THREADS", "MEMORY", "KERNEL", "JOBS", "STATE"}}
	for _, w := range workers {
		list, row := "workers", []string{w.Name, w.Address, cmp.Or(w.Zone, "-"), fmt.Sprint(w.Threads), humanize.IBytes(uint64(w.Memory)), w.Kernel, fmt.Sprint(w.Jobs), "up"}
		if w.Failure != "" {
			list, row = "unreachable", append(row[:2], "-", "-", "-", "-", "-", w.Failure)
		} else if w.Draining {
			row[len(row)-1] = "draining"
		}
		object[list], rows = append(object[list], workerStatusJSON(w)), append(rows, row)
	}
	if s.JSON {
		return cli.PrintJSON(object)
	}
	return cli.Print(table(rows))
}
