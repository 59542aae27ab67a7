package integration

import (
	"maps"
	"slices"

	"github.com/goccy/go-json"

	"github.com/dacewdm/dacewdm/nn"
	"github.com/dacewdm/dacewdm/wdm"
)

// vocabulary numbers hashes from 1, in the order that they came. It only grows, so that an update keeps each one's weights.
type vocabulary struct {
	hashes []int32
	slots  map[int32]int32
}

// with returns a copy that also has the hashes.
func (v vocabulary) with(hashes []int32) vocabulary {
	grown := vocabulary{slots: make(map[int32]int32, len(v.hashes)+len(hashes))}
	for _, hash := range slices.Concat(v.hashes, hashes) {
		if grown.slots[hash] == 0 {
			grown.hashes = append(grown.hashes, hash)
			grown.slots[hash] = int32(len(grown.hashes))
		}
	}
	return grown
}

// width counts slot 0, which is for no hash.
func (v vocabulary) width() int { return len(v.hashes) + 1 }

func (v vocabulary) MarshalJSON() ([]byte, error) { return json.Marshal(v.hashes) }

func (v *vocabulary) UnmarshalJSON(data []byte) error {
	var hashes []int32
	err := json.Unmarshal(data, &hashes)
	*v = vocabulary{}.with(hashes)
	return err
}

// known returns those of the entries whose terms have a slot, in place and with the slot as their Col.
func (v vocabulary) known(entries []nn.Entry) []nn.Entry {
	kept := entries[:0]
	for _, entry := range entries {
		if entry.Col = v.slots[entry.Col]; entry.Col > 0 {
			kept = append(kept, entry)
		}
	}
	return kept
}

// commonTerms returns those that stand in two or more of the queries, in order.
func commonTerms(config *config, queries []*wdm.Query) (common [bearings][]int32) {
	const most = 10_000 // each step of training passes over them all
	type count struct{ queries, last int }
	counts, w := [bearings]map[int32]count{{}, {}}, termWriter{config: config}
	for i, q := range queries {
		w.each(q, func(terms *nodeTerms) {
			for bearing, entries := range terms {
				for _, entry := range entries {
					if c := counts[bearing][entry.Col]; c.last != i+1 {
						counts[bearing][entry.Col] = count{c.queries + 1, i + 1}
					}
				}
			}
		})
	}
	for bearing, counts := range counts {
		for least := max(2, len(queries)/5000); common[bearing] == nil || len(common[bearing]) > most; least *= 2 {
			maps.DeleteFunc(counts, func(_ int32, c count) bool { return c.queries < least })
			common[bearing] = slices.AppendSeq([]int32{}, maps.Keys(counts))
		}
		slices.Sort(common[bearing])
	}
	return common
}
