"""The frozen DACE encoder in PyTorch, from dacewdm's safetensors file."""

import json
from pathlib import Path
from typing import Any

import torch
from features import features
from safetensors import safe_open
from torch import Tensor
from tree import parse

SHIPPED = Path(__file__).parent / "../../checkpoints/pretrained/dace.safetensors"


class Dace(torch.nn.Module):
    width = 64

    def __init__(self, path: Path = SHIPPED) -> None:
        super().__init__()
        with safe_open(path, "pt") as file:
            config = json.loads(file.metadata()["config"])
            config = config.get("dace", config)  # a model's file holds its encoder too
            if config.get("form") != "default":
                raise ValueError(f"{path} holds no DACE of the default form")
            self.kinds: int = config["kinds"]
            for name in ("query", "key", "value", "own", "h1.weight", "h1.bias", "h2.weight", "h2.bias"):
                self.register_buffer(name.replace(".", "_"), file.get_tensor("dace." + name))

    def nodes(self, explain: dict[str, Any]) -> Tensor:
        """Returns h2 for each node in pre-order, of one object of EXPLAIN (FORMAT JSON)."""
        w, nodes = dict(self.named_buffers()), parse(explain)
        x = w["own"].new_tensor(features(nodes, self.kinds))
        position = torch.arange(len(nodes), device=x.device)
        end = position + position.new_tensor([len(node.preorder()) for node in nodes])
        subtree = (position >= position[:, None]) & (position < end[:, None])
        seen = torch.nn.functional.scaled_dot_product_attention(x @ w["query"], x @ w["key"].T, x @ w["value"], subtree)
        h1 = (seen @ w["h1_weight"] + x @ w["own"] + w["h1_bias"]).relu()
        return (h1 @ w["h2_weight"] + w["h2_bias"]).relu()

    def forward(self, explains: list[dict[str, Any]]) -> Tensor:
        """Returns h2 for each plan."""
        return torch.stack([self.nodes(explain)[0] for explain in explains])
