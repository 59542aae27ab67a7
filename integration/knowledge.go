package integration

import (
	"maps"

	"github.com/dacewdm/dacewdm/internal/digest"
	"github.com/dacewdm/dacewdm/plan"
)

// A query's template is the tables that it reads, known by a hash. What a model learns of one template
// may mislead it on another, so cross-validation holds out whole templates as well as single queries.
func templateOf(p *plan.Plan) int32 {
	var sum digest.Key
	for i := range p.Nodes {
		sum += tableOf(&p.Nodes[i])
	}
	return int32(sum)
}

// knowledge is what a model's training queries covered.
type knowledge struct {
	Templates        vocabulary         `json:"templates"`
	NetworkTemplates int                `json:"network_templates"` // the first so many are those that the network trained on
	Operators        uint64             `json:"operators"`         // a bit for each plan.Kind
	Tables           map[string]float64 `json:"tables"`            // the highest cost of reading each whole; 0 if none was
	MostCost         float64            `json:"most_cost"`
}

// with returns a copy that also covers the examples.
func (k knowledge) with(examples []example, chosen []int) knowledge {
	tables, templates := map[string]float64{}, make([]int32, len(chosen))
	maps.Copy(tables, k.Tables)
	for at, i := range chosen {
		p := examples[i].plan
		templates[at], k.MostCost = examples[i].template, max(k.MostCost, p.Root().TotalCost)
		for i := range p.Nodes {
			if k.Operators |= 1 << p.Nodes[i].Kind; p.Nodes[i].Relation != "" {
				tables[p.Nodes[i].Relation] = max(tables[p.Nodes[i].Relation], readingCost(&p.Nodes[i]))
			}
		}
	}
	k.Tables, k.Templates = tables, k.Templates.with(templates)
	if k.NetworkTemplates == 0 { // no update
		k.NetworkTemplates = len(k.Templates.hashes)
	}
	return k
}

// readingCost tells a table's size, which no other part of a plan does.
func readingCost(node *plan.Node) float64 {
	if node.Kind != plan.SeqScan {
		return 0
	}
	return node.TotalCost
}

// standing is how well a model knows a query.
type standing struct {
	familiar  bool // its tables, operators and sizes
	seen      bool // its template too
	rehearsed bool // and the network stage trained on that template
	outgrown  bool // it reads a table that has since grown much larger
}

// growth is how many times larger than any in training a table or a plan's cost is still familiar.
const growth = 3

func (k *knowledge) standingOf(e *example) standing {
	if what, _ := k.novelty(e.plan); what != "" {
		return standing{outgrown: what == largerTable}
	}
	slot := k.Templates.slots[e.template]
	return standing{familiar: true, seen: slot > 0, rehearsed: slot > 0 && int(slot) <= k.NetworkTemplates}
}

const largerTable = "the much larger table"

// novelty says what makes a plan unfamiliar, if anything does.
func (k *knowledge) novelty(p *plan.Plan) (what, name string) {
	for i := range p.Nodes {
		if node := &p.Nodes[i]; node.Relation != "" {
			if most, known := k.Tables[node.Relation]; !known {
				return "the new table", node.Relation
			} else if most > 0 && readingCost(node) > growth*most {
				return largerTable, node.Relation
			}
		}
	}
	for i := range p.Nodes {
		if kind := p.Nodes[i].Kind; k.Operators>>kind&1 == 0 {
			return "the new operator", kind.String()
		}
	}
	if p.Root().TotalCost > growth*k.MostCost {
		return "a much higher cost", ""
	}
	return "", ""
}
