// Package partition owns the decisions about how work is divided: input
// splits, their assignment to workers, repartitioning and flipping. They are pure functions.
package partition
