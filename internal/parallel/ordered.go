package parallel

import "runtime"

// Ordered runs jobs on all cores while its caller makes more, and hands their results to Consume
// in order, on the caller's goroutine. It keeps only a few in flight, so memory stays flat.
type Ordered[T any] struct {
	Consume func(T) error

	pending []chan T
	err     error
}

// Go starts a job. It returns the first error of Consume, after which no more results reach it.
func (o *Ordered[T]) Go(job func() T) error {
	if o.drainTo(2 * runtime.GOMAXPROCS(0)); o.err == nil {
		result := make(chan T, 1)
		o.pending = append(o.pending, result)
		go func() { result <- job() }()
	}
	return o.err
}

// Wait returns once all jobs have ended.
func (o *Ordered[T]) Wait() error {
	o.drainTo(0)
	return o.err
}

func (o *Ordered[T]) drainTo(most int) {
	for ; len(o.pending) > most; o.pending = o.pending[1:] {
		if result := <-o.pending[0]; o.err == nil {
			o.err = o.Consume(result)
		}
	}
}
