package main

import "testing"

func TestDACEHelps(t *testing.T) {
	if without, with := score(plain), score(joined); with >= without {
		t.Errorf("the median q-error is %g without DACE, and %g with it", without, with)
	}
}
