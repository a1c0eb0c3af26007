"""Serve a Laya checkpoint on ONNX Runtime or OpenVINO, on loopback, for side-by-side timing.

Upstream's ONNXAgent builds the rows and the answers. Only its session is replaced.
"""

import argparse
import os
import time
from pathlib import Path
from typing import Any, Protocol
from unittest import mock

import exports

os.environ.update(exports.OFFLINE)

import numpy as np
import onnxruntime
import openvino
import uvicorn
from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import JSONResponse
from laya.onnx_agent import ONNXAgent

INPUTS = ["input_ids", "attention_mask", "marker_pos", "marker_mask", "qtype"]
OUTPUTS = ["logits", "act_logits"]

# The number format of everything that is not int8.
OPENVINO_HINTS = {
    "openvino-bf16": "bf16",
    "openvino-int8": "bf16",
    "openvino-int8-f32": "f32",
    "openvino-int8-weights": "f32",
}


class Session(Protocol):
    def run(self, outputs: list[str], inputs: dict[str, Any], /) -> list[Any]: ...


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class ONNXRuntimeSession:
    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = cores()
        # Its threads spin between ops, which is faster, and must stop when the answer is out.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self.session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])

    def run(self, outputs: list[str], inputs: dict[str, Any], /) -> list[Any]:
        """Run one row at a time, since the fused rotary embedding has the positions of one."""
        rows = [{name: array[i : i + 1] for name, array in inputs.items()} for i in range(len(inputs["qtype"]))]
        return [np.concatenate(parts) for parts in zip(*(self.session.run(outputs, row) for row in rows), strict=True)]


class OpenVINOSession:
    def __init__(self, path: Path, precision: str) -> None:
        settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": cores()}
        compiled = openvino.Core().compile_model(path, "CPU", settings | {"INFERENCE_PRECISION_HINT": precision})
        self.request = compiled.create_infer_request()

    def run(self, outputs: list[str], inputs: dict[str, Any], /) -> list[Any]:
        results = self.request.infer(inputs, share_inputs=True)
        return [results[name] for name in outputs]


def new_agent(checkpoint: Path, session: Session | None) -> Any:
    # The agent insists on a file that exists, and would open it with settings of its own.
    with mock.patch.object(onnxruntime, "InferenceSession", return_value=session):
        return ONNXAgent(str(checkpoint.resolve()), onnx_path=__file__)


def new_app(checkpoint: Path, runtime: str) -> FastAPI:
    path = exports.model_file(checkpoint, exports.RUNTIMES[runtime])
    if not path.exists():
        raise SystemExit(f"{checkpoint} has no export for {runtime}; run laya_export.py on it")
    hint = OPENVINO_HINTS.get(runtime)
    agent = new_agent(checkpoint, OpenVINOSession(path, hint) if hint else ONNXRuntimeSession(path))
    backend = f"OpenVINO {openvino.get_version()}" if hint else f"ONNX Runtime {onnxruntime.__version__}"

    # It computes on the event loop, so requests take turns.
    async def systemone(request: Request) -> JSONResponse:
        try:
            body = await request.json()
            start = time.perf_counter()
            budgets = {name: body.get(name) for name in ("max_len", "head_max_len")}
            reply = agent.system_one(body["state"], body["questions"], **budgets)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise HTTPException(422, f"the body needs a state and an object of questions: {error}") from error
        # As in laya-serve, "inference" includes tokenising.
        timing = f"inference;dur={1000 * (time.perf_counter() - start):.2f}"
        return JSONResponse(reply, headers={"Server-Timing": timing})

    app = FastAPI()
    app.add_api_route("/v1/systemone", systemone, methods=["POST"])
    app.add_api_route("/health", lambda: {"status": "ok", "backend": backend, "dtype": runtime.partition("-")[2]})
    return app


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path, help="a Laya folder that laya_export.py has exported")
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--runtime", choices=list(exports.RUNTIMES), required=True)
    args = parser.parse_args()
    uvicorn.run(new_app(args.checkpoint, args.runtime), host="127.0.0.1", port=args.port, log_level="warning")


if __name__ == "__main__":
    main()
