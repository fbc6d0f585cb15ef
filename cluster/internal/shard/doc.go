// Package shard owns operands that lie on several machines. A shard is the share
// of an operand that one process holds: some splits that it has scanned, one part
// of a folder, all of a file that only it can read, or some of a product that it has
// computed. Any process can assemble the shards into a matrix that tasks read by box.
//
// Shards hold a matrix as it is best sent: by rows or, if it is "turned", by
// columns. All boxes here are in those coordinates.
//
// A sparse shard is sorted but not summed. The worker that needs a band of rows
// pulls it from each shard in file order and sums the duplicates, as one process would.
package shard
