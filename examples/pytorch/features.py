"""The 142 inputs of the default DACE for each node. docs/features.md lists them."""

import math
import re
from collections import Counter
from dataclasses import dataclass, field

from tree import ABSENT, GATHERS, JOINS, Node

KINDS = """Unknown,Result,ProjectSet,ModifyTable,Append,Merge Append,Recursive Union,BitmapAnd,BitmapOr,Nested Loop,Merge Join,
Hash Join,Seq Scan,Sample Scan,Gather,Gather Merge,Index Scan,Index Only Scan,Bitmap Index Scan,Bitmap Heap Scan,Tid Scan,
Tid Range Scan,Subquery Scan,Function Scan,Table Function Scan,Values Scan,CTE Scan,Named Tuplestore Scan,WorkTable Scan,
Foreign Scan,Custom Scan,Materialize,Memoize,Sort,Incremental Sort,Group,Aggregate,WindowAgg,Unique,SetOp,LockRows,Limit,
Hash""".replace("\n", "").split(",")
INDEX_SCANS = ("Index Scan", "Index Only Scan", "Bitmap Heap Scan")
WORDS = {word: name for name, words in {
    "equal": "=", "unequal": "<> IS", "ranges": "< <= > >=", "likes": "~~ !~~ ~~* !~~* ~ ~* !~ !~*",
    "lists": "ANY ALL", "ors": "OR", "subplans": "SubPlan"}.items() for word in words.split()}
TYPES = {"text": "texts", "bpchar": "texts", "numeric": "numerics"}
TOKEN = re.compile(r"""'[^']*'|"[^"]*"|(:?)([^ ():'"]+)(?=[ ():])""")


class Tally(Counter[str]):
    """What conditions are made of."""

    reference = ""

    def read(self, own_alias: str, *conditions: str) -> "Tally":
        for colon, word in (token for condition in conditions for token in TOKEN.findall(condition)):
            if colon:
                self[TYPES.get(word.removesuffix("[]"), "")] += 1
            elif word in WORDS:
                self[WORDS[word]] += 1
            elif "." in word and word.split(".")[0] != own_alias and word[0] > "9":
                self["references"] += 1
                self.reference = word
        return self

    def tests(self) -> int:
        return sum(self[name] for name in ("equal", "unequal", "ranges", "likes"))


@dataclass
class Facts:
    filter: Tally = field(default_factory=Tally)
    lookup: Tally = field(default_factory=Tally)
    join: Tally = field(default_factory=Tally)
    below: Counter[str] = field(default_factory=Counter)  # sums over the sub-plan

    def key(self) -> str:
        return self.lookup.reference or self.join.reference or self.filter.reference


def gather(nodes: list[Node], scans: Counter[str]) -> dict[Node, Facts]:
    aliases = [node["Alias"] for node in nodes if node["Alias"]]
    facts = {ABSENT: Facts()}
    for node in reversed(nodes):
        scan = node
        while scan.kind in ("Bitmap Index Scan", "BitmapAnd", "BitmapOr"):
            scan = scan.parent
        own = scan["Alias"] or (aliases[0] if len(aliases) == 1 else "")
        f = facts[node] = Facts(Tally().read(own, node["Filter"], node["Join Filter"]), Tally().read(own, node.lookup), Tally().read(own, node.join))
        f.below.update(
            joins=node.kind in JOINS, open_joins=node.multiplies, filters=f.filter.tests(), repeated=scans[node["Relation Name"]] > 1,
            constants=f.filter["equal"] + max(f.lookup["equal"] - f.lookup["references"], 0),
            wide_joins=f.lookup["references"] > 1 or f.join["equal"] > 1 or bool(node["Join Filter"]) and f.filter["equal"] > 0)
        for child in node.children:
            f.below.update(facts[child].below)
    return facts


def magnitudes(*values: float) -> list[float]:
    return [0.2 * math.log1p(min(x, 1e13)) for x in values]


def counts(*values: float) -> list[float]:
    return [3 * x for x in magnitudes(*values)]


def ratios(*pairs: tuple[float, float]) -> list[float]:
    return [0.25 * math.log(min(max(a / b, 1e-8), 1e8)) if a > 0 and b > 0 else 0 for a, b in pairs]


def memoized_share(node: Node) -> float:
    memoize, join = node.parent, node.parent.parent
    return min((join.cost - join.outer.cost) / (join.outer.rows * memoize.cost + 0.01), 1) if memoize.kind == "Memoize" and join else 0


def features(nodes: list[Node], known_kinds: int) -> list[list[float]]:
    scans = Counter(node["Relation Name"] for node in nodes if node["Relation Name"])
    facts, root, rows = gather(nodes, scans), nodes[0], []
    keys = Counter(facts[node].key() for node in nodes)
    for node in nodes:
        f, parent, outer, inner, join_type, own = facts[node], node.parent, node.outer, node.inner, node["Join Type"], node.own_cost()
        slot = KINDS.index(node.kind) if node.kind in KINDS and known_kinds >> KINDS.index(node.kind) & 1 else 0
        sibling = ABSENT if parent.kind not in JOINS or node not in parent.inputs else parent.inner if node is parent.outer else parent.outer
        join = next((n for n in (node, parent, parent.parent) if n.kind in JOINS), parent.parent.parent)
        left, right = (facts[join.outer], facts[join.inner]) if join.inner else (facts[ABSENT], facts[ABSENT])
        key = f.key() or right.key()
        row: list[float] = [
            *(i == slot for i in range(len(KINDS))),
            # attributes
            node is root, *(node.role == role for role in ("Inner", "InitPlan", "SubPlan")), join_type in ("Left", "Full"),
            join_type.startswith("Right"), join_type.endswith("Semi"), join_type.endswith("Anti"), node.multiplies,
            node["Strategy"] in ("Hashed", "Mixed"), node["Strategy"] == "Sorted", node["Partial Mode"] == "Finalize",
            node.fields.get("Parallel Aware", False), node.workers > 0, node["Index Name"].endswith("_pkey"), scans[node["Relation Name"]] > 1,
            # estimates
            *magnitudes(node.cost, node.startup, own, node.rows, node.loops, outer.rows, inner.rows, root.cost),
            *counts(node.width / 8, outer.width / 8, min(node.startup, 1) * 20),
            *ratios((node.share, 1), (own + 0.01, 0.01 * (node.rows + outer.rows + inner.rows + 1)),
                    (node.rows, outer.rows), (node.rows, inner.rows), (node.rows, outer.rows * inner.rows)),
            node.rows <= 1, outer.rows == 1, inner.rows == 1, root.cost > 1e5, root.cost > 5e5,
            # conditions
            *counts(*(f.filter[name] for name in ("equal", "unequal", "ranges", "likes", "lists", "ors")),
                    f.filter["texts"] + f.lookup["texts"] + f.join["texts"], f.filter["numerics"], f.filter["subplans"],
                    f.lookup["equal"], f.lookup["ranges"], f.lookup["lists"], f.join.tests(),
                    len(node.fields.get("Sort Key", node.fields.get("Group Key", []))),
                    *(f.below[name] for name in ("joins", "open_joins", "filters", "repeated")), node.depth, len(nodes) / 8),
            # neighbours
            *(parent.kind == kind for kind in ("Nested Loop", "Hash Join", "Merge Join", "Hash", "Sort", "Aggregate")), parent.kind in GATHERS,
            *(parent.kind == kind for kind in ("Limit", "Memoize", "Materialize")), parent.multiplies, parent["Join Type"] in ("Semi", "Anti"),
            outer.kind == "Seq Scan", outer.kind in INDEX_SCANS, outer.kind in JOINS, outer.kind == "Sort",
            inner.kind in INDEX_SCANS, inner.kind == "Memoize", inner.kind == "Materialize",
            *ratios((parent.rows, node.rows), (parent.rows, node.rows * sibling.rows)), *magnitudes(sibling.rows), *ratios((memoized_share(node), 1)),
            *counts(facts[parent].below["filters"] - f.below["filters"] if parent else 0, inner.width / 8, parent.width / 8),
            # risks
            *counts(keys[key] if key else 0, f.lookup["references"], f.filter["references"], f.below["constants"], f.below["wide_joins"],
                    *(left.below[name] for name in ("joins", "open_joins", "constants", "wide_joins", "repeated")),
                    right.below["filters"], right.below["constants"], right.lookup["references"]),
            bool(node["Join Filter"]), bool(join["Join Filter"]), bool(parent) and parent.rows <= 1,
        ]
        rows.append([float(x) for x in row])
    return rows
