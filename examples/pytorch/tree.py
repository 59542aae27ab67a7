"""EXPLAIN (FORMAT JSON) as a tree, with what the planner's estimates imply for each node."""

from __future__ import annotations

import math
from typing import Any

PENALTY = 1e10  # of a disabled node, before PostgreSQL 18
CEILING = 1e30
JOINS = ("Nested Loop", "Merge Join", "Hash Join")
GATHERS = ("Gather", "Gather Merge")


class Node:
    """Node({}) stands for a relative that a node does not have, and is false."""

    def __init__(self, fields: dict[str, Any], parent: Node | None = None) -> None:
        self.fields, self.above = fields, parent
        self.depth: int = parent.depth + 1 if parent else 0
        self.kind, self.role = self["Node Type"], self["Parent Relationship"]
        self.startup, self.cost, self.rows, self.width = (
            float(fields.get(key, 0)) for key in ("Startup Cost", "Total Cost", "Plan Rows", "Plan Width"))
        self.lookup = self["Index Cond"] or self["Recheck Cond"] or self["TID Cond"]
        self.join = self["Hash Cond"] or self["Merge Cond"]
        self.children = [Node(child, self) for child in fields.get("Plans", [])]
        self.inputs = [child for child in self.children if child.role not in ("InitPlan", "SubPlan")]
        self.penalized = self.drop_penalties()
        self.loops, self.share, self.workers, self.origin = 1.0, 1.0, 0, self

    def __getitem__(self, key: str) -> str:
        return str(self.fields.get(key, ""))

    def __bool__(self) -> bool:
        return bool(self.fields)

    @property
    def parent(self) -> Node:
        return self.above or ABSENT

    @property
    def outer(self) -> Node:
        return self.inputs[0] if self.inputs else ABSENT

    @property
    def inner(self) -> Node:
        return self.inputs[1] if len(self.inputs) > 1 else ABSENT

    @property
    def multiplies(self) -> bool:
        return self.kind in JOINS and bool(self.outer) and self.rows > self.outer.rows

    def preorder(self) -> list[Node]:
        return [self, *(node for child in self.children for node in child.preorder())]

    def drop_penalties(self) -> bool:
        small = sum(child.cost + child.rows for child in self.children) < PENALTY / 10
        if not any(child.penalized for child in self.children) and not (self.startup >= PENALTY and small):
            return False
        self.startup, self.cost = (0 if x % PENALTY > PENALTY * (1 - 1e-6) else round(x % PENALTY, 2) for x in (self.startup, self.cost))
        dearest = max((child.cost for child in self.children), default=0)
        if self.kind == "Limit":
            self.cost = min(self.cost, dearest)
        elif dearest >= PENALTY:
            self.cost = max(self.cost, dearest)
        self.startup = min(self.startup, self.cost)
        return True

    def own_cost(self) -> float:
        cost = self.cost
        for child in self.children:
            rescanned = self.kind == "Nested Loop" and child.role == "Inner" and child.kind not in ("Materialize", "Memoize")
            cost -= child.cost * (self.outer.rows if rescanned else 1)
        if self.fields.get("Parallel Aware") and self["Relation Name"]:
            cost /= (self.workers + 1) * (0.4 + 0.6 / (self.workers + max(1 - 0.3 * self.workers, 0)))
        return min(max(cost, 0), CEILING)

    def expect(self) -> None:
        """Sets how often the node starts, and what share of its rows is asked for. Its parent and elder siblings come first."""
        parent = self.parent
        gathered = parent.kind in GATHERS and self in parent.inputs
        self.workers = parent.fields.get("Workers Planned", 0) if gathered else parent.workers
        outer_ran = bool(parent.outer) and parent.children.index(parent.outer) < parent.children.index(self)
        name = self["Subplan Name"] + ")"
        hashed = any("hashed " + name in text for text in (parent.lookup, parent.join, parent["Join Filter"], parent["Filter"]))
        for_matches = parent.kind in ("Hash Join", "Merge Join") and name not in parent.join
        blocks = parent.kind in ("Sort", "Hash", "Bitmap Heap Scan") or parent.kind in ("Aggregate", "SetOp") and parent["Strategy"] != "Sorted"

        if self.role == "InitPlan" or self.role == "SubPlan" and hashed:
            self.loops, self.share = parent.origin.loops, parent.origin.share
        elif self.role == "SubPlan" or parent.kind == "Nested Loop" and self.role == "Inner" and outer_ran:
            driver = parent.outer if outer_ran and not for_matches else parent
            self.loops = min(max(driver.loops * driver.share * driver.rows, 1), CEILING)
        elif parent.kind == "Materialize" or self.kind == "Hash":
            pass
        elif blocks:
            self.loops, self.share = parent.origin.loops, parent.origin.share
        else:
            self.loops, self.share, self.origin = parent.loops, max(parent.share * self.asked_for(), 1 / CEILING), parent.origin

    def asked_for(self) -> float:
        parent, run = self.parent, self.cost - self.startup
        if parent.kind == "Limit":
            return min(max(max(parent.rows, 1) / max(self.rows, 1), (parent.cost - self.startup) / run if run > 1 else -math.inf), 1)
        if parent.kind == "Merge Join" and 0 < parent.cost - parent.startup < run:
            return (parent.cost - parent.startup) / run
        return 1


ABSENT = Node({})


def parse(explain: dict[str, Any]) -> list[Node]:
    """Returns the nodes in pre-order."""
    nodes = Node(explain["Plan"]).preorder()
    for node in nodes[1:]:
        node.expect()
    return nodes
