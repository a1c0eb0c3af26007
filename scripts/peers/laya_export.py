"""Export a whole Laya model, encoder and head, for ONNX Runtime and OpenVINO. An export that exists is kept."""

import argparse
import os
import random
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import exports

os.environ.update(exports.OFFLINE)
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "oracles"))

import laya
import nncf
import numpy as np
import openvino
import torch
from laya.onnx_agent import _collate_items_numpy
from laya_runtime import INPUTS, OUTPUTS, ONNXRuntimeSession, OpenVINOSession, Session, new_agent
from onnxscript.rewriter.ort_fusions import optimize_for_ort

import corpus

Batch = dict[str, Any]

CALIBRATION_ROWS = 128
# Between an fp32 export and PyTorch, in logits.
TOLERANCE = 2e-3


class ExplicitMasks(torch.nn.Module):  # type: ignore[misc, unused-ignore]
    """The encoder, given its masks. transformers drops those that an example does not need, and a trace keeps that."""

    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.inner = encoder

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> Any:
        position = torch.arange(input_ids.shape[1])
        near = (position[:, None] - position[None, :]).abs() <= self.inner.config.sliding_window
        real = attention_mask[:, None, None, :] > 0
        # A padded position sees itself, so that no softmax is over nothing.
        itself = position[:, None] == position[None, :]
        seen = {"full_attention": real | itself, "sliding_attention": (real & near) | itself}
        masks = {kind: torch.where(mask, 0.0, -1e9) for kind, mask in seen.items()}
        return self.inner(input_ids=input_ids, attention_mask=masks)


class Exporter:
    def __init__(self, checkpoint: Path) -> None:
        self.checkpoint = checkpoint
        self.agent = new_agent(checkpoint, None)

    def batch(self, state: object, questions: dict[str, Any], head_max_len: int | None = None) -> Batch:
        internal = {name: self.agent._to_internal(question) for name, question in questions.items()}
        budgets = self.agent.cfg["max_len"], head_max_len or self.agent.cfg["head_max_len"]
        rows = self.agent._encode_state(state, list(questions), internal, *budgets)
        return dict(_collate_items_numpy([rows], self.agent.tok.pad_token_id))

    def cell(self, name: str, state: object = None) -> Batch:
        request = corpus.CELLS[name]
        return self.batch(state or request["state"], request["questions"], request.get("head_max_len"))

    def examples(self) -> list[Batch]:
        """Return the batch to trace, and one of another shape that has padding and is longer than the window."""
        questions = list(corpus.CELLS["multi"]["questions"].items())
        return [
            self.batch(corpus.MESSAGES[0][1], dict(questions[1:4])),
            self.batch(corpus.prose(6), dict(questions[:2])),
        ]

    def calibration(self) -> list[Batch]:
        """Return rows like those that will be timed, of all three types."""
        rng, questions = random.Random(0), list(corpus.CELLS["multi"]["questions"].items())
        rows = [self.cell("route", state) for state in rng.sample(corpus.QUESTIONS, CALIBRATION_ROWS // 16)]
        while len(rows) < CALIBRATION_ROWS:
            intents = dict.fromkeys(rng.sample(corpus.INTENTS, rng.randint(2, 8)))
            intent = "intent", {"type": "choice", "instructions": "What does the user want?", "criteria": intents}
            state = rng.choice([rng.choice(corpus.MESSAGES)[1], rng.choice(corpus.QUESTIONS)])
            rows.append(self.batch(state, dict([rng.choice([intent, rng.choice(questions)])])))
        return rows

    def export_checked(self, write: Callable[[Any, tuple[Any, ...]], Session]) -> None:
        """Hold an fp32 export to upstream's unchanged model, on a shape that it was not traced with."""
        model = laya.Agent(str(self.checkpoint), device="cpu").model
        traced, other = self.examples()
        with torch.no_grad():
            expected = model(*tensors(other))[0].numpy()
        model.encoder = ExplicitMasks(model.encoder)
        # PyTorch's fused encoder layer cannot be exported.
        torch.backends.mha.set_fastpath_enabled(False)
        with torch.no_grad():
            session = write(model.eval(), tensors(traced))
        error = np.abs(session.run(OUTPUTS, other)[0] - expected).max()
        if not error <= TOLERANCE:
            raise SystemExit(f"the export's logits are {error:.2g} from PyTorch's; install the pinned requirements")
        print(f"its logits are within {error:.1g} of PyTorch's", file=sys.stderr)

    def onnx(self, path: Path) -> None:
        def write(model: Any, example: tuple[Any, ...]) -> Session:
            free = torch.export.Dim.DYNAMIC
            shapes = [dict.fromkeys(range(tensor.dim()), free) for tensor in example]
            program = torch.onnx.export(
                model,
                example,
                input_names=INPUTS,
                output_names=OUTPUTS,
                dynamic_shapes=shapes,
                dynamo=True,
                verbose=False,
            )
            # ONNX Runtime does not find these fusions by itself in this exporter's graphs.
            fused = optimize_for_ort(program.model)[1]
            print("fused:", {name: count for name, count in fused.items() if count}, file=sys.stderr)
            program.save(path, external_data=True)
            return ONNXRuntimeSession(path)

        self.export_checked(write)

    def openvino(self, path: Path) -> None:
        def write(model: Any, example: tuple[Any, ...]) -> Session:
            shapes = [openvino.PartialShape([-1] * tensor.dim()) for tensor in example]
            converted = openvino.convert_model(model, example_input=example, input=shapes)
            for port, name in zip([*converted.inputs, *converted.outputs], INPUTS + OUTPUTS, strict=True):
                port.get_tensor().set_names({name})
            openvino.save_model(converted, path, compress_to_fp16=False)
            return OpenVINOSession(path, "f32")

        self.export_checked(write)

    def openvino_int8(self, path: Path) -> None:
        """Quantise weights and activations by NNCF's recipe for transformers, which includes SmoothQuant."""
        dataset, kind = nncf.Dataset(self.calibration()), nncf.ModelType.TRANSFORMER
        openvino.save_model(nncf.quantize(self.full(), dataset, model_type=kind, subset_size=CALIBRATION_ROWS), path)

    def openvino_int8_weights(self, path: Path) -> None:
        """Quantise the weights alone. The runtime then quantises activations in groups, as they come."""
        openvino.save_model(nncf.compress_weights(self.full(), mode=nncf.CompressWeightsMode.INT8_SYM), path)

    def full(self) -> Any:
        return openvino.Core().read_model(self.ensure("openvino"))

    def ensure(self, export: str) -> Path:
        path = exports.model_file(self.checkpoint, export)
        if not path.exists():
            print(f"exporting {path.parent}", file=sys.stderr)
            partial = path.parent.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir(parents=True)
            getattr(self, export.replace("-", "_"))(partial / path.name)
            partial.rename(path.parent)
        return path


def tensors(batch: Batch) -> tuple[torch.Tensor, ...]:
    return tuple(torch.from_numpy(batch[name]) for name in INPUTS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path, help="a Laya folder")
    parser.add_argument("--runtime", action="append", choices=list(exports.RUNTIMES), help="default: all")
    args = parser.parse_args()
    exporter = Exporter(args.checkpoint)
    for runtime in args.runtime or exports.RUNTIMES:
        exporter.ensure(exports.RUNTIMES[runtime])


if __name__ == "__main__":
    main()
