// Package spark runs mapmm's plans as stages of a Spark application.
//
// A Client starts a small PySpark launcher through spark-submit, and talks to it
// on a Unix socket. A Spark task is one batch: the launcher starts the worker
// program on it, which calls Work and ends. Spark schedules and repeats those, and
// carries only their descriptions and replies.
//
// Data goes through the shared scratch. Each attempt writes objects of names of
// its own, and only the names in the reply that Spark accepts are ever read. To a
// shared .npy output, attempts write only final bytes. So a repeated or speculative
// attempt changes nothing.
package spark
