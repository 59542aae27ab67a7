"""An ordinary estimator, without and with DACE. The lines marked "DACE" are all that it takes.

usage: estimator.py TRAIN.jsonl TEST.jsonl
"""

import json
import sys
from pathlib import Path
from typing import Any

import torch
from dace import Dace  # DACE
from torch import Tensor, nn

Explains = list[dict[str, Any]]


def read(path: str | Path) -> Explains:
    return [json.loads(line)["plan"] for line in Path(path).read_text(encoding="utf-8").splitlines()]


def walk(node: dict[str, Any]) -> Explains:
    return [node, *(below for child in node.get("Plans", []) for below in walk(child))]


def totals(explains: Explains, kinds: list[str]) -> Tensor:
    """A plan's cost, and its nodes and rows by type."""
    rows = []
    for explain in explains:
        by_kind = [[node["Plan Rows"] for node in walk(explain["Plan"]) if node["Node Type"] == kind] for kind in kinds]
        rows.append([explain["Plan"]["Total Cost"], *map(len, by_kind), *map(sum, by_kind)])
    return torch.tensor(rows, dtype=torch.float32).log1p() / 5


def median_qerror(train: Explains, test: Explains, with_dace: bool) -> float:
    train, test = ([explain for explain in part if "Execution Time" in explain] for part in (train, test))
    x = totals(train + test, sorted({node["Node Type"] for explain in train for node in walk(explain["Plan"])}))
    if with_dace:  # DACE
        x = torch.cat([x, Dace()(train + test)], 1)  # DACE
    y = torch.tensor([[max(explain["Execution Time"], 0.001)] for explain in train + test]).log()

    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(x.shape[1], 64), nn.ReLU(), nn.Linear(64, 1))
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.003, weight_decay=1)
    for _ in range(500):
        optimizer.zero_grad()
        (model(x[:len(train)]) - y[:len(train)]).abs().mean().backward()
        optimizer.step()
    return float((model(x).detach() - y)[len(train):].abs().median().exp())


if __name__ == "__main__":
    plain, joined = (median_qerror(read(sys.argv[1])[:100], read(sys.argv[2]), with_dace) for with_dace in (False, True))
    print(f"median q-error from 100 queries: {plain:.2f} plain, {joined:.2f} with DACE")
