package parallel

import "context"

// Turns lets the tasks of a For do a part of their work in order.
type Turns []chan struct{}

// NewTurns returns the turns of so many tasks.
func NewTurns(count int) Turns {
	turns := make(Turns, count)
	for i := range turns {
		turns[i] = make(chan struct{})
	}
	return turns
}

// Wait returns once the task before i has passed its turn on.
func (t Turns) Wait(ctx context.Context, i int) error {
	if i == 0 {
		return nil
	}
	select {
	case <-t[i-1]:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Pass ends the turn of task i. One that fails need not, as For cancels all later tasks.
func (t Turns) Pass(i int) { close(t[i]) }
