"""Where the exported Laya models are kept."""

import hashlib
import os
from importlib.metadata import version
from pathlib import Path

# Raise it when laya_export.py would write something else.
RECIPE = 1
PACKAGES = ["laya", "nncf", "onnxscript", "openvino", "torch", "transformers"]

# The export that each runtime reads.
RUNTIMES = {
    "onnxruntime-fp32": "onnx",
    "openvino-bf16": "openvino",
    "openvino-int8": "openvino-int8",
    "openvino-int8-f32": "openvino-int8",
    "openvino-int8-weights": "openvino-int8-weights",
}

# Both runtimes report their use to their makers, unless told not to before they are imported.
OFFLINE = {"OPENVINO_TELEMETRY_OPTOUT": "1", "ORT_DISABLE_TELEMETRY": "1", "HF_HUB_OFFLINE": "1"}


def work_folder() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("GAVEL_WORK") or cache / "gavel")


def model_file(checkpoint: Path, export: str) -> Path:
    """Name an export by everything that it is made from."""
    weights = checkpoint.resolve() / "model.safetensors"
    made_from = [RECIPE, str(weights), weights.stat().st_size, weights.stat().st_mtime_ns, *map(version, PACKAGES)]
    key = hashlib.sha256(repr(made_from).encode()).hexdigest()[:12]
    name = "model.onnx" if export == "onnx" else "model.xml"
    return work_folder() / "exports" / f"{weights.parent.name}-{key}" / export / name
