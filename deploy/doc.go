// Package deploy holds no code, only the tests of the files beside it, which run
// mapmm on Slurm, Kubernetes and systemd. See docs/deploy.md.
package deploy
