package sqlparse

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dacewdm/dacewdm/internal/textfile"
)

// What nothing reads of a tree: places in the text, and the schema and modifier of a type.
var unread = regexp.MustCompile(`,?"(location|typemod)":-?\d+|\{"Node":\{"String_":\{"sval":"pg_catalog"\}\}\},`)

func checkSameTree(t *testing.T, text string) (plain bool) {
	spelled := func(tree *pg.Node) string {
		encoded, _ := json.Marshal(tree)
		return unread.ReplaceAllString(string(encoded), "")
	}
	got := plainCondition(text)
	if got == nil {
		return false
	}
	if want, err := parsedCondition(text); err != nil || spelled(got) != spelled(want) {
		t.Fatalf("%s: got\n%s\nand the parser %v\n%s", text, spelled(got), err, spelled(want))
	}
	return true
}

func TestPlainConditionsHaveTheParsersTrees(t *testing.T) {
	paths, _ := filepath.Glob("../../datasets/example/*.zst")
	conditions, numbers := regexp.MustCompile(`(?:Cond|Filter)":("(?:\\.|[^"])*")`), regexp.MustCompile(` [\d.]+\)`)
	all, plain := 0, 0
	for _, path := range append(paths, "../../corpus/real/travel.jsonl.zst") {
		text, err := textfile.ReadAll(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range conditions.FindAllSubmatch(text, 5000) {
			var condition string
			_ = json.Unmarshal(match[1], &condition) // it is a JSON string
			if all++; checkSameTree(t, numbers.ReplaceAllString(condition, " '1')")) {
				plain++
			}
		}
	}
	if t.Log(plain, "of", all); plain < all*95/100 {
		t.Errorf("only %d of %d conditions do without the parser", plain, all)
	}
}

func FuzzPlainCondition(f *testing.F) {
	f.Add(`(((a.b)::text ~~ 'x'::text) AND ((c = ANY ('y'::integer[])) OR (NOT "D") OR (e IS NOT NULL)) AND (lower(f, $1) < (g + 'z')))`)
	words := regexp.MustCompile(`[a-z_]\w*`)
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ToValidUTF8(text, "")
		for _, word := range words.FindAllString(text, -1) {
			if scanned, err := Scan(word); err == nil && word != "text" && word != "integer" && scanned.GetTokens()[0].GetKeywordKind() != pg.KeywordKind_NO_KEYWORD {
				t.Skip("EXPLAIN would quote", word)
			}
		}
		checkSameTree(t, text)
	})
}
