package integration

import (
	"math"

	"github.com/dacewdm/dacewdm/fitted"
	"github.com/dacewdm/dacewdm/internal/digest"
	"github.com/dacewdm/dacewdm/nn"
	"github.com/dacewdm/dacewdm/plan"
)

// The white box is a calibration with only two terms, both on costs: a node's type, and that with the size of what it works on.

// sizeLimits are in bytes: about where data outgrows a core's cache, the processor's, and the server's buffers.
var (
	sizeLimits = [...]float64{1 << 20, 32 << 20, 1 << 30}
	sizeNames  = [...]string{"under 1 MB", "1 to 32 MB", "32 MB to 1 GB", "over 1 GB"}
)

func sizeTermOf(kind plan.Kind, size int) digest.Key {
	return sizeTerm.With(uint32(kind)).With(uint32(size))
}

// workingBytes is the size of a node's table or hash table, as far as a plan tells it. It is 0 for a node that has neither.
func workingBytes(p *plan.Plan, i int) float64 {
	const bytesPerCost, rowOverhead = 0.4 * 8192, 32 // pages are about 40% of a scan's cost
	switch node := &p.Nodes[i]; {
	case node.Kind == plan.SeqScan:
		return node.TotalCost*bytesPerCost + 1
	case node.Kind == plan.Hash, node.Kind == plan.Sort, node.Strategy == "Hashed":
		return node.Rows*(node.Width+rowOverhead) + 1
	case node.Kind == plan.HashJoin:
		for child := range p.Children(i) {
			if p.Nodes[child].Kind == plan.Hash {
				return workingBytes(p, child)
			}
		}
	}
	return 0
}

func (w *termWriter) whiteBox(p *plan.Plan, i int) {
	w.add(onCosts, kindTerm.With(uint32(p.Nodes[i].Kind)), 1)
	if bytes, size := workingBytes(p, i), 0; bytes > 0 {
		for size < len(sizeLimits) && bytes >= sizeLimits[size] {
			size++
		}
		w.add(onCosts, sizeTermOf(p.Nodes[i].Kind, size), 1)
	}
}

// Price is what one type of node takes for each unit of its work.
type Price struct {
	Operator string             `json:"operator"`
	Size     string             `json:"size,omitempty"` // of its table or hash table
	Nanos    map[string]float64 `json:"ns"`             // by the units of [fitted.Units]
}

// Prices returns a white box's coefficients, for the operators and sizes that it trained on. Any other model has none.
func (m *Model) Prices() (prices []Price) {
	if !m.config.WhiteBox || m.estimator.calibration == nil {
		return nil
	}
	slots, costs := m.config.Terms[onCosts].slots, m.estimator.calibration.terms[onCosts]
	for kind := range plan.Hash + 1 {
		kindSlot, listed := slots[int32(kindTerm.With(uint32(kind)))], len(prices)
		price := func(size string, sizeSlot int32) {
			p := Price{kind.String(), size, map[string]float64{}}
			for k := fitted.Setup; k < fitted.Outputs; k++ {
				weight := func(m *nn.Matrix, row int32) float32 { return m.Row(int(row))[k-fitted.Setup] }
				output := weight(&costs.Bias.Matrix, 0) + weight(&costs.Weight.Matrix, kindSlot) + weight(&costs.Weight.Matrix, sizeSlot)
				if fitted.Applies(k, kind) {
					p.Nanos[fitted.Units[k]] = 1e6 * fitted.Coefficient(k, output) * math.Exp(float64(m.config.LogScale))
				}
			}
			prices = append(prices, p)
		}
		for size, name := range sizeNames {
			if slot := slots[int32(sizeTermOf(kind, size))]; slot > 0 {
				price(name, slot)
			}
		}
		if kindSlot > 0 && (len(prices) == listed || kind == plan.Aggregate || kind == plan.SetOp) {
			price("", 0)
		}
	}
	return prices
}
