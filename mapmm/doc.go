// Package mapmm multiplies matrices of any size, with the same bits on every
// run and inside a memory cap.
//
// [Mul] multiplies two gonum matrices. [Multiply] takes any two operands, in
// files or in memory, and writes to any target; [Explain] shows what it would do.
// [Options] can cut the result to each row's top k. [Eval] multiplies a chain, and
// [Keep] loads an operand once for many products.
//
// The package owns the plan, the tasks, the stable sum by key and the local
// executor. A [Job] and a [Task] are small values that any process can run with
// a [Runner], so an [Executor] decides only who runs them.
package mapmm
