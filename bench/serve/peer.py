"""The published MSCN in PyTorch behind FastAPI: what dacewdm serve is measured against.

It takes a plan's sets apart with a regular expression, and looks up no sample: both favour it.
"""

import json
import re
import zlib
from itertools import pairwise
from typing import Any

import torch
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from torch import Tensor, nn

CONDITIONS = ("Filter", "Index Cond", "Recheck Cond", "Hash Cond", "Merge Cond", "Join Filter")
COMPARISON = re.compile(r"\(([\w.]+) ([<>=]+) ([\w.']+)")
WIDTHS = (1006, 13, 6)  # tables, predicates, joins


def mlp(*widths: int) -> nn.Sequential:
    return nn.Sequential(*(layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU())))


def walk(node: dict[str, Any]) -> list[dict[str, Any]]:
    return [node, *(below for child in node.get("Plans", []) for below in walk(child))]


def one_hot(names: list[str], width: int) -> Tensor:
    return nn.functional.one_hot(torch.tensor([zlib.crc32(name.encode()) % width for name in names or [""]]), width).float()


torch.set_num_threads(1)
app = FastAPI()
networks, head = [mlp(width, 256, 256) for width in WIDTHS], nn.Sequential(mlp(768, 256), nn.Linear(256, 1))


@app.post("/v1/predict")
async def predict(request: Request) -> JSONResponse:
    nodes = walk(json.loads(await request.body())["plan"]["Plan"])
    tests = COMPARISON.findall(" ".join(node.get(key, "") for node in nodes for key in CONDITIONS))
    sets = (
        [node["Relation Name"] for node in nodes if "Relation Name" in node],
        [column + operator for column, operator, value in tests if not value[0].isalpha()],
        [column + value for column, _, value in tests if value[0].isalpha()],
    )
    with torch.inference_mode():
        pooled = [network(one_hot(names, width)).mean(0) for network, names, width in zip(networks, sets, WIDTHS)]
        return JSONResponse({"ms": head(torch.cat(pooled)).exp().item()})
