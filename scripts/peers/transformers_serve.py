"""Serve a checkpoint on its own oracle in fp32, on loopback, for side-by-side timing.

That is transformers' decision pipeline for pplx-decider and d3, and decider-ai, which runs transformers, for Mapika's.
"""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import FastAPI, HTTPException, Request

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "oracles"))

import record_mapika
import record_pplx

Body = dict[str, Any]


def load(checkpoint: Path) -> Callable[[Body], Body]:
    if (checkpoint / "decider_config.json").exists():
        decider = record_mapika.load(str(checkpoint))
        return lambda body: dict(decider.system_one(body["state"], body["questions"]))
    decide = record_pplx.load(str(checkpoint))

    def reply(body: Body) -> Body:
        outputs = decide.forward(decide.preprocess(body))
        tokens = sum(inputs["input_ids"].numel() for inputs, _ in outputs["prompts"])
        usage = {"input_tokens": tokens, "output_tokens": 0}
        return {"model": checkpoint.name, "answers": decide.postprocess(outputs), "usage": usage}

    return reply


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path, help="a folder")
    parser.add_argument("--port", type=int, required=True)
    args = parser.parse_args()
    reply = load(args.checkpoint)

    # It computes on the event loop, so requests take turns.
    async def systemone(request: Request) -> Body:
        try:
            return reply(await request.json())
        except (KeyError, ValueError) as error:
            raise HTTPException(422, str(error)) from error

    app = FastAPI()
    app.add_api_route("/v1/systemone", systemone, methods=["POST"])
    app.add_api_route("/health", lambda: {"status": "ok"})
    uvicorn.run(app, host="127.0.0.1", port=args.port, log_level="warning")


if __name__ == "__main__":
    main()
