package parts

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/parallel"
	"github.com/mapmm/mapmm/internal/reblock"
	"github.com/mapmm/mapmm/internal/text"
	"github.com/mapmm/mapmm/partition"
)

// scanner is parts that have to be decoded, or that differ in their layout.
type scanner struct{ *matrix }

func (s scanner) withScanner(ctx context.Context, i int, use func(formats.Scanner) error) error {
	if i < 0 || i >= len(s.parts) {
		return fmt.Errorf("%s has %d parts here, and a split is in part %d", s.info.Name, len(s.parts), i)
	}
	return s.with(ctx, i, func(source formats.Source) error {
		part, err := reblock.AsScanner(source)
		if err != nil {
			return err
		}
		return use(part)
	})
}

func (s scanner) Splits(ctx context.Context, size int64) ([]partition.Split, error) {
	splits, _, err := s.cutAll(ctx, size, s.cut)
	return splits, err
}

// Bands implements formats.Banded for the formats whose parts all agree with a leader that does.
func (s scanner) Bands(ctx context.Context, size int64) ([]partition.Split, int64, error) {
	if _, ok := s.leader.(formats.Banded); !ok || s.info.Cols <= 0 {
		return nil, 0, nil
	}
	return s.cutAll(ctx, size, func(ctx context.Context, part formats.Scanner, size int64) ([]partition.Split, int64, error) {
		if counter, ok := part.(formats.Counter); ok {
			return counter.CountedSplits(ctx, size)
		}
		return part.(formats.Banded).Bands(ctx, size)
	})
}

// cutter returns the splits of a part, and the rows that it adds to a stack.
type cutter func(ctx context.Context, part formats.Scanner, size int64) (splits []partition.Split, rows int64, err error)

func (s scanner) cutAll(ctx context.Context, size int64, cut cutter) ([]partition.Split, int64, error) {
	byPart, rows := make([][]partition.Split, len(s.parts)), make([]int64, len(s.parts))
	err := parallel.For(ctx, Threads(), len(s.parts), func(ctx context.Context, _, i int) error {
		return s.withScanner(ctx, i, func(part formats.Scanner) (err error) {
			if byPart[i], rows[i], err = cut(ctx, part, size); err == nil && len(byPart[i]) == 0 && s.leader == nil {
				// No scan will come by to check it.
				_, err = part.Finish(formats.Tally{})
			}
			return err
		})
	})
	if err != nil {
		return nil, 0, err
	}
	var end int64
	for i, splits := range byPart {
		if rows[i] > blocks.MaxDimension-end {
			return nil, 0, fmt.Errorf("cannot read %s as one matrix: %w", s.info.Name, errTooTall)
		}
		for j := range splits {
			splits[j].Part = partition.Part{Index: i, Rows: blocks.Range{From: end, To: end + rows[i]}, Uncut: len(splits) == 1}
		}
		end += rows[i]
	}
	all := slices.Concat(byPart...)
	if reconciler, ok := s.leader.(formats.Reconciler); ok {
		err = reconciler.Reconcile(all)
	}
	return all, end, cmp.Or(err, s.checkRows(end))
}

// cut is the cutter of Splits.
func (s scanner) cut(ctx context.Context, part formats.Scanner, size int64) (splits []partition.Split, rows int64, err error) {
	if !s.info.Indexed {
		rows = part.Info().Rows
	}
	if counter, ok := part.(formats.Counter); ok && rows == formats.Unknown {
		return counter.CountedSplits(ctx, size)
	}
	if splits, err = part.Splits(ctx, size); err != nil || rows != formats.Unknown {
		return splits, rows, err
	}
	var total formats.Tally
	for _, split := range splits {
		tally, err := part.Scan(ctx, split, text.MaxHeader, func(formats.Batch) error { return nil })
		if err != nil {
			return nil, 0, err
		}
		total = total.Add(tally)
	}
	return splits, total.Rows, nil
}

func (s scanner) Scan(ctx context.Context, split partition.Split, maxLine int64, yield func(formats.Batch) error) (tally formats.Tally, err error) {
	err = s.withScanner(ctx, split.Part.Index, func(part formats.Scanner) (err error) {
		switch tally, err = part.Scan(ctx, split, maxLine, shifted(split.Part.Rows.From, yield)); {
		case err != nil, s.leader != nil:
		case split.Part.Uncut:
			// Settling small parts here keeps the tally small, however many there are.
			tally, err = settle(part, tally)
		default:
			tally.Parts = []formats.PartTally{{Index: split.Part.Index, Tally: tally}}
		}
		return err
	})
	if !s.info.Indexed {
		tally.Rows = split.Part.Rows.To
	}
	return tally, err
}

// shifted returns a yield that moves batches down by some rows.
func shifted(rows int64, yield func(formats.Batch) error) func(formats.Batch) error {
	if rows == 0 {
		return yield
	}
	var moved formats.Cells
	return func(batch formats.Batch) error {
		switch batch := batch.(type) {
		case formats.AnyTile:
			return yield(batch.Lowered(rows))
		case formats.Cells:
			moved = append(moved[:0], batch...)
			for i := range moved {
				moved[i].Row += rows
			}
			return yield(moved)
		}
		return fmt.Errorf("a batch of type %T cannot be stacked", batch)
	}
}

// settle checks the tally of one whole part, and gives it the part's shape.
func settle(part formats.Scanner, tally formats.Tally) (formats.Tally, error) {
	info, err := part.Finish(tally)
	tally.Rows, tally.Cols = info.Rows, info.Cols
	return tally, err
}

func (s scanner) Finish(total formats.Tally) (formats.Info, error) {
	for _, cut := range total.Parts {
		err := s.withScanner(context.Background(), cut.Index, func(part formats.Scanner) error {
			tally, err := settle(part, cut.Tally)
			total.Rows, total.Cols = max(total.Rows, tally.Rows), max(total.Cols, tally.Cols)
			return err
		})
		if err != nil {
			return formats.Info{}, err
		}
	}
	info := s.info
	if s.leader != nil {
		led, err := s.leader.FinishParts(total)
		if err != nil {
			return formats.Info{}, err
		}
		led.Name, led.Type, led.Entries, led.ColMajor = info.Name, info.Type, info.Entries, info.ColMajor
		led.Notes = append([]string{info.Notes[0]}, led.Notes...)
		if !info.Indexed {
			led.Rows, led.InferredRows = info.Rows, false
		}
		info = led
	}
	if info.Rows == formats.Unknown {
		info.Rows = total.Rows
	}
	if info.Cols == formats.Unknown {
		info.Cols = total.Cols
	}
	// SystemDS itself miscounts, but nothing else can show that the last part is missing.
	if info.Indexed && total.Records < s.set.NonZeros {
		info.Notes = append(slices.Clip(info.Notes), fmt.Sprintf("%d entries where .mtd counts %d", total.Records, s.set.NonZeros))
	}
	return info, nil
}
