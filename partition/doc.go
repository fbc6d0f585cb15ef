// Package partition owns the decisions about how work is divided: input
// splits, repartitioning and flipping. They are pure functions.
package partition
