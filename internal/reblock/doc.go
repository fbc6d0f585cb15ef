// Package reblock turns any formats.Source into a matrix that tasks can read
// by box, inside a memory budget.
//
// What can be read in place is: a DenseSource, and a CompressedSource along its
// major axis. Other dense sources are decoded into a Spool or, if they are read
// only once and in order, by Cursors. Other sparse ones go through a stable
// external radix sort, most significant digit first:
//
//   - Splits are scanned in parallel. Their cells are cut into runs, and each
//     run is grouped into buckets by the leading digit of (row, column).
//   - Buckets are aligned powers of two, so all runs agree on where a range of
//     keys starts without having agreed on anything beforehand.
//   - Each range is gathered from the runs in file order, sorted in cache, summed
//     and appended to the pages. A bucket that is too big for that becomes the
//     input of another level, on the next digit.
//
// No step reorders equal keys and only the last one adds, so duplicates are
// summed in file order. If the input is already in order, its runs are the pages.
// While scratch has memory, runs are made in it and sorted ranges go back to where
// they were gathered from, so that each cell takes fresh memory only once.
package reblock
