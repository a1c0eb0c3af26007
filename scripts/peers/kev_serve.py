"""Serve a Kev checkpoint on transformers, on loopback, for side-by-side timing.

This is not upstream's server, but it does the work of upstream's CPU default for Qwen3.5: merged LoRA, eager
attention, one pass for the state, one batch for the questions, and a cache of the last four states.
"""

import argparse
import copy
import sys
import time
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
import uvicorn
from fastapi import FastAPI, HTTPException, Request

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "oracles"))

import kev_rows
from kev_model import Kev

CACHED_STATES = 4


def answer(question: dict[str, Any], p: list[float]) -> dict[str, object]:
    """Put probabilities into Jev's shape."""
    if question["type"] == "noul":
        return {"type": "noul", "noul": p[1]}
    count, best = len(p), p.index(max(p))
    if question["type"] == "choice":
        labels = list(question["criteria"])
        return {
            "type": "choice",
            "choice": labels[best],
            "confidence": (count * p[best] - 1) / (count - 1) if count > 1 else 1.0,
            "probabilities": dict(zip(labels, p, strict=True)),
        }
    spread = sum(share * abs(level - best) for level, share in enumerate(p))
    even_spread = sum(abs(level - (count - 1) / 2) for level in range(count)) / count
    return {
        "type": "score",
        "score": sum(level * share for level, share in enumerate(p)),
        "confidence": max(0.0, 1 - spread / even_spread) if count > 1 else 1.0,
        "legend": dict(enumerate(question["criteria"])),
        "probabilities": dict(enumerate(p)),
    }


def check(body: object) -> None:
    """Refuse a body that no rows can be built from."""
    questions = body.get("questions") if isinstance(body, dict) and "state" in body else None
    if not isinstance(questions, dict) or not questions:
        raise ValueError("the body needs a state and an object of questions")
    for name, question in questions.items():
        match question:
            case {"type": "choice", "criteria": dict(criteria)} if criteria:
                pass
            case {"type": "score", "criteria": [_, *_]}:
                pass
            case {"type": "noul"} if isinstance(question.get("criteria"), dict | None):
                pass
            case _:
                raise ValueError(f"question {name!r} needs a type of choice, score or noul, and criteria to match")


class Peer:
    def __init__(self, kev: Kev) -> None:
        self.kev = kev
        self.state = lru_cache(CACHED_STATES)(self._compute_state)

    def _compute_state(self, prefix: tuple[int, ...]) -> Any:
        return self.kev.backbone(input_ids=torch.tensor([prefix]), use_cache=True).past_key_values

    def probabilities(self, prefix: list[int], branches: list[kev_rows.Branch]) -> list[list[float]]:
        cache = copy.deepcopy(self.state(tuple(prefix)))
        cache.reorder_cache(torch.zeros(len(branches), dtype=torch.long))
        # The model is causal, so padding on the right needs no mask.
        width = max(len(branch.tokens) for branch in branches)
        ids = torch.tensor([branch.tokens + [0] * (width - len(branch.tokens)) for branch in branches])
        hidden = self.kev.backbone(input_ids=ids, past_key_values=cache, use_cache=True).last_hidden_state
        logits = [self.kev.logits(row, branch) for row, branch in zip(hidden, branches, strict=True)]
        return [self.kev.probabilities(row).tolist() for row in logits]

    # It computes on the event loop, so requests take turns as they do on upstream's one model thread.
    async def systemone(self, request: Request) -> dict[str, object]:
        try:
            body = await request.json()
            check(body)
            prefix, branches = kev_rows.build(self.kev.tokenizer, body)
        except ValueError as error:
            raise HTTPException(422, str(error)) from error
        start = time.perf_counter()
        with torch.inference_mode():
            rows = self.probabilities(prefix, branches)
        latency_ms = 1000 * (time.perf_counter() - start)
        return {
            "model": body.get("model", "kev-latest"),
            "answers": {name: answer(q, p) for (name, q), p in zip(body["questions"].items(), rows, strict=True)},
            "usage": {"input_tokens": len(prefix) + sum(len(b.tokens) for b in branches), "output_tokens": 0},
            "latency_ms": round(latency_ms, 1),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", help="a folder, or owner/repo[@revision] on the Hub")
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--dtype", choices=["fp32", "bf16"], default="fp32")
    args = parser.parse_args()

    peer = Peer(Kev(args.checkpoint, torch.float32 if args.dtype == "fp32" else torch.bfloat16, merge=True))
    app = FastAPI()
    app.add_api_route("/v1/systemone", peer.systemone, methods=["POST"])
    app.add_api_route("/health", lambda: {"status": "ok"})
    uvicorn.run(app, host="127.0.0.1", port=args.port, log_level="warning")


if __name__ == "__main__":
    main()
