// Package sets groups numbers that belong together.
package sets

// Disjoint is a partition of the numbers from 0 up to its size.
type Disjoint struct{ parents []int }

// Reset puts each of size numbers in a group of its own.
func (d *Disjoint) Reset(size int) {
	d.parents = d.parents[:0]
	for i := range size {
		d.parents = append(d.parents, i)
	}
}

// Find returns the least number in the group of i.
func (d *Disjoint) Find(i int) int {
	for d.parents[i] != i {
		d.parents[i], i = d.parents[d.parents[i]], d.parents[i]
	}
	return i
}

// Union merges the groups of a and b, and reports whether they were two.
func (d *Disjoint) Union(a, b int) bool {
	a, b = d.Find(a), d.Find(b)
	d.parents[max(a, b)] = min(a, b)
	return a != b
}
