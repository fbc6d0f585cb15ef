package mapmm

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/saturate"
	"github.com/mapmm/mapmm/partition"
)

// Reason is one choice of a plan, and why it was made.
type Reason struct{ Topic, Choice, Why string }

// Operands describes A and B as they are multiplied, after any transpose.
func (p *Plan) Operands() (a, b formats.Info) { return p.a.Info, p.b.Info }

// Reasons explains the plan's choices to a person.
func (p *Plan) Reasons() []Reason {
	return []Reason{p.resultReason(), p.broadcastReason(), p.aggregationReason(), p.partitionsReason(), p.tasksReason(), p.memoryReason()}
}

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

func operandOn(side partition.Side) string {
	if side == partition.Left {
		return "A"
	}
	return "B"
}

func (p *Plan) resultReason() Reason {
	r := Reason{Topic: "result", Choice: fmt.Sprintf("%d × %d, dense %s, %s", p.Rows, p.Cols, p.Type, size(saturate.Mul(p.ResultEntries, p.Type.Size())))}
	switch p.Method {
	case SparseMethod:
		r.Choice = fmt.Sprintf("%d × %d, sparse %s, about %s entries", p.Rows, p.Cols, p.Type, humanize.Comma(p.ResultEntries))
		r.Why = "both operands are sparse; the estimate is for entries that are spread evenly"
		if long := p.b.longestRow; saturate.Mul(long, long) == p.ResultEntries && long > 0 {
			r.Why = fmt.Sprintf("both operands are sparse, but one inner index has at least %s entries, and each pair of them makes one", humanize.Comma(long))
		}
	case MixedMethod:
		r.Why = "one operand is dense; only the stored entries of the other are multiplied"
	case DotMethod:
		r.Why = "both operands are dense, and each cell is a dot product with one vector"
	default:
		r.Why = "both operands are dense"
	}
	if p.Mirrored {
		r.Why += "; one is the other's transpose, so half of the result is computed and then mirrored"
	}
	if p.IsOnePass() {
		r.Why += fmt.Sprintf("; it is Aᵀ × (A × B) in one pass over A, %s at a time, and A × B is never stored", english.Plural(int(p.Steps.Slab), "row", ""))
	}
	if p.Cut.Active {
		r.Choice = fmt.Sprintf("%d × %d, sparse %s, %s", p.Rows, p.Cols, p.Type, p.keptText())
		r.Why += fmt.Sprintf("; the %s cells of the product are cut as they are finished, and never stored", humanize.Comma(saturate.Mul(p.Rows, p.Cols)))
	}
	return r
}

func (p *Plan) keptText() string {
	text := "the values"
	if p.Cut.TopK > 0 {
		text = fmt.Sprintf("each row's %d largest values", p.Cut.TopK)
	}
	if p.options.Threshold != nil {
		text += fmt.Sprintf(" of at least %v", p.Cut.Threshold)
	}
	if p.Cut.SkipDiagonal {
		text += " off the diagonal"
	}
	return text
}

func (p *Plan) broadcastReason() Reason {
	name, other := operandOn(p.Side), operandOn(p.Side.Other())
	bytes := p.OperandBytes(p.Side)
	r := Reason{Topic: "broadcast", Choice: fmt.Sprintf("%s (%s)", p.Side, name)}
	switch {
	case p.Flipped:
		r.Why = fmt.Sprintf("flipped from %s, because streaming %s allows more partitions and %s (%s) fits in memory", p.start.Side, other, name, size(bytes))
	case p.options.Broadcast != "":
		r.Why = "it was asked for"
	case p.options.Instruction != nil:
		r.Why = "the instruction says so"
	case p.splitsRows():
		r.Why = "A has few rows, so each task finds their best in a range of B's columns, and those are merged"
	case p.Cut.Active:
		r.Why = "a row is cut as a whole, so each task needs all of B"
	default:
		r.Why = fmt.Sprintf("%s (%s) is no larger than %s (%s)", name, size(bytes), other, size(p.OperandBytes(p.Side.Other())))
	}
	switch {
	case p.Method == SparseMethod && !p.Steps.ShareRight:
		r.Why += "; B does not fit in memory, so each task gathers the rows of it that it needs, from a copy in scratch unless the tasks are few"
	case p.Method != SparseMethod && !divide(p.options.Memory).fits(bytes):
		r.Why += "; it does not fit in memory, so pieces of it are read as they are needed"
	}
	return r
}

func (p *Plan) aggregationReason() Reason {
	r := Reason{Topic: "aggregation", Choice: string(p.Aggregation)}
	innerBlocks := saturate.CeilDiv(p.Inner, p.BlockSize)
	switch {
	case p.options.Instruction != nil:
		r.Why = "the instruction says so, and it is right for these shapes"
	case p.Aggregation == NoAggregation:
		r.Why = fmt.Sprintf("the inner dimension, %d, is within one block of %d", p.Inner, p.BlockSize)
		return r
	case p.Aggregation == SingleBlock:
		r.Why = fmt.Sprintf("the inner dimension is %d blocks of %d, and the result is one block", innerBlocks, p.BlockSize)
	default:
		r.Why = fmt.Sprintf("the inner dimension is %d blocks of %d, and the result is several blocks", innerBlocks, p.BlockSize)
	}
	if parts := p.tiles.innerParts(); parts > 1 {
		r.Why += fmt.Sprintf("; each tile's %d partial sums are merged by key", parts)
	} else {
		r.Why += "; each task spans the inner dimension, so nothing is shuffled"
	}
	return r
}

func (p *Plan) partitionsReason() Reason {
	r := Reason{Topic: "partitions", Choice: fmt.Sprint(p.Partitions)}
	switch streamed := p.start.Side.Other(); {
	case p.Repartitioned:
		r.Why = fmt.Sprintf("repartitioned from %d, where each would make %s of output; the aim is %s",
			p.start.Partitions, size(p.ResultBytes()/p.start.Partitions), size(partition.Target))
	case p.options.Partitions != 0:
		r.Why = "it was asked for"
	default:
		r.Why = fmt.Sprintf("one for each %s of %s (%s)", size(partition.Target), operandOn(streamed), size(p.OperandBytes(streamed)))
	}
	return r
}

func (p *Plan) tasksReason() Reason {
	r := Reason{Topic: "tasks", Choice: fmt.Sprintf("%d on %s", p.Tasks, english.Plural(p.Threads, "thread", ""))}
	if p.workers > 1 {
		r.Choice += fmt.Sprintf(" on each of %d workers", p.workers)
	}
	switch {
	case p.Tasks == 0:
		r.Why = "the result has no cells"
	case p.Method == SparseMethod:
		r.Why = "each is a band of rows with about the same number of entries"
	default:
		first := p.Task(0)
		r.Why = fmt.Sprintf("each is at most %d rows × %d inner × %d columns, to suit the caches and the memory cap",
			first.Rows.Len(), p.inner().Indices(first.Leaves).Len(), first.Cols.Len())
	}
	switch {
	case p.Steps.Scatter:
		r.Why += "; each passes over the sparse operand as it is stored, which spares a sort"
	case p.Steps.PickRight:
		r.Why += "; the entries are so few that only the parts of the dense operand that they meet are read"
	}
	if p.Threads < p.options.Threads && p.Tasks > 0 {
		r.Why += fmt.Sprintf("; there is not enough work or memory for %d threads", p.options.Threads)
	}
	return r
}

func (p *Plan) memoryReason() Reason {
	r := Reason{Topic: "memory", Choice: fmt.Sprintf("about %s of %s", size(p.ProjectedMemory), size(p.options.Memory))}
	r.Why = fmt.Sprintf("%s is shared and each thread holds %s; past %s, what is reblocked or has to wait goes to scratch",
		size(p.Steps.CacheBytes), size(p.tiles.threadBytes), size(divide(p.options.Memory).Scratch))
	return r
}
