package postgres

import (
	"regexp"
	"slices"
	"strings"
)

// inferLinks adds the foreign keys that the names suggest and nobody declared:
// orders.customer_id for customers.id, or o_custkey for c_custkey.
func (s *Schema) inferLinks() {
	parents := map[string][]*Table{}
	keyNames := map[string]int{}
	for _, table := range s.Tables {
		if len(table.Key) == 1 {
			keyNames[table.Key[0].Name]++
		}
	}
	for _, table := range s.Tables {
		for _, name := range referringNames(table, keyNames) {
			parents[name] = append(parents[name], table)
		}
	}
	declared := map[*Column]bool{}
	for _, link := range s.Links {
		for _, column := range link.From {
			declared[column] = true
		}
	}
	for _, child := range s.Tables {
		for _, column := range child.Columns {
			if declared[column] {
				continue
			}
			candidates := slices.Concat(parents[plainName(column.Name)], parents[unprefixed(column.Name)])
			if parent := likeliestParent(child, column, candidates); parent != nil {
				s.Links = append(s.Links, Link{Child: child, Parent: parent, From: []*Column{column}, To: parent.Key})
			}
		}
	}
}

// likeliestParent prefers a table in the child's own schema.
func likeliestParent(child *Table, column *Column, candidates []*Table) (best *Table) {
	for _, parent := range candidates {
		key := parent.Key[0]
		joinable := key.Class == column.Class && (key.Class != Label || key.typeID == column.typeID)
		if parent != child && joinable && (best == nil || best.namespace != child.namespace && parent.namespace == child.namespace) {
			best = parent
		}
	}
	return best
}

// referringNames returns what a column that refers to the table might be called.
func referringNames(t *Table, keyNames map[string]int) []string {
	if len(t.Key) != 1 {
		return nil
	}
	table, key := plainName(t.Name), plainName(t.Key[0].Name)
	var names []string
	for _, plural := range [][2]string{{"", ""}, {"s", ""}, {"es", ""}, {"ies", "y"}} {
		if stem, ok := strings.CutSuffix(table, plural[0]); ok {
			names = append(names, stem+plural[1]+key, key+stem+plural[1])
		}
	}
	for _, name := range []string{key, unprefixed(t.Key[0].Name)} {
		// A name that several tables give their own keys joins nothing, unless it also names this table.
		if !slices.Contains(genericKeys, name) && (keyNames[t.Key[0].Name] == 1 || strings.Contains(name, strings.TrimSuffix(table, "s"))) {
			names = append(names, name)
		}
	}
	return names
}

// genericKeys name a key in many tables, so the name alone joins nothing.
var genericKeys = []string{"id", "key", "code", "name", "no", "pk", "uuid"}

var (
	separators  = strings.NewReplacer("_", "", " ", "")
	tablePrefix = regexp.MustCompile(`^[A-Za-z]{1,2}_`)
)

func plainName(name string) string { return separators.Replace(strings.ToLower(name)) }

func unprefixed(name string) string { return plainName(tablePrefix.ReplaceAllString(name, "")) }
