// Package parallel spreads short pieces of work over the cores.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Each calls work for 0 to n-1 on up to that many threads, the caller's among them. 0 means all cores.
func Each(n, threads int, work func(i int)) {
	if threads <= 0 {
		threads = runtime.GOMAXPROCS(0)
	}
	var next atomic.Int64
	drain := func() {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			work(i)
		}
	}
	var helpers sync.WaitGroup
	for range min(n, threads) - 1 {
		helpers.Go(drain)
	}
	drain()
	helpers.Wait()
}

// Chunks calls work for each run of up to size of the numbers 0 to n-1, on all cores.
func Chunks(n, size int, work func(start, end int)) {
	if n <= size {
		work(0, n)
		return
	}
	Each((n+size-1)/size, 0, func(i int) { work(i*size, min((i+1)*size, n)) })
}

// Pool lends values that are costly to make and serve one goroutine at a time.
// Unlike sync.Pool it keeps them through garbage collections, so no call pays for one twice.
type Pool[T any] struct {
	New func() T

	mutex sync.Mutex
	idle  []T
}

// Get returns an idle value, or a new one.
func (p *Pool[T]) Get() T {
	p.mutex.Lock()
	if len(p.idle) == 0 {
		p.mutex.Unlock()
		return p.New()
	}
	defer p.mutex.Unlock()
	value := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return value
}

// Put takes a value back.
func (p *Pool[T]) Put(value T) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.idle = append(p.idle, value)
}
