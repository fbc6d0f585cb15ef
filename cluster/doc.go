// Package cluster runs products on worker daemons. A [Client] is the
// mapmm.Executor of a driver, and a [Worker] is one daemon.
//
// A job takes a seat on each worker: the state that it has there, which lasts
// while the driver's heartbeats do. Whatever goes wrong with a worker, its seat is
// given up with all that it held, and the worker may then get a new, empty one.
//
// The scheduler's tasks are of three kinds. A load scans some splits into a shard.
// A unit runs some adjacent tasks of the plan; if those cut the inner dimension,
// its sums stay on its worker. A reduce pulls a tile's sums together.
//
// A job may make several products. The result of one that a later one uses stays where it
// is computed, as shards, and the scheduler makes any that is lost again, like a load.
package cluster
