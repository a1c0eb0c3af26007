"""Record what Cloudflare's joint_schema_model.py computes for a checkpoint, on the CPU in fp32."""

import argparse
import json
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

import torch
from clef_finetune._vendor import joint_schema_model as upstream
from huggingface_hub import snapshot_download
from transformers import Qwen2Tokenizer

import clef_cases
import recording
from bodies import Case, encode
from recording import floats

PACKAGES = ["clef-finetune", "transformers", "tokenizers", "torch"]
sorted_options = upstream.question_options


def labels(question: dict[str, Any]) -> list[str]:
    """Return the labels in the order of an answer's probabilities."""
    if question["type"] == "noul":
        return ["false", "true"]
    if question["type"] == "score":
        return [str(level) for level in range(len(question["criteria"]))]
    return list(question["criteria"])


def ordered_options(question: dict[str, Any]) -> list[tuple[str, object]]:
    """Add option_order, for which upstream's requests have no field."""
    options: list[tuple[str, object]] = sorted_options(question)
    if "option_order" not in question:
        return options
    shown = [labels(question)[index] for index in question["option_order"]]
    return sorted(options, key=lambda option: shown.index(option[0]))


def load(folder: Path) -> tuple[torch.nn.Module, SimpleNamespace]:
    # Upstream's processor needs torchvision, and only its tokenizer reads text. That is of the class
    # that the checkpoint names, as it was when Clef was trained: later transformers put another in its place.
    processor = SimpleNamespace(tokenizer=Qwen2Tokenizer.from_pretrained(folder))
    with mock.patch("transformers.AutoProcessor.from_pretrained", return_value=processor):
        model, _ = upstream.load_release_model(folder, device="cpu", dtype=torch.float32, use_kernels=False)
    return model, processor


def record(model: torch.nn.Module, processor: SimpleNamespace, case: Case) -> dict[str, object]:
    """Send a case down upstream's request path, and listen in on it."""
    request = encode({**case.body, "overflow": "truncate"})
    body = json.loads(request)
    for question in body["questions"].values():
        # Upstream has no array of labels, which means what an object without descriptions does.
        if question["type"] == "choice" and isinstance(question["criteria"], list):
            question["criteria"] = dict.fromkeys(question["criteria"])
    passes: list[Any] = []
    with (
        mock.patch.object(upstream, "question_options", ordered_options),
        mock.patch.object(upstream, "_tokens", wraps=upstream._tokens) as tokenized,
        # Upstream rounds its answers. The exact values last appear as this function's arguments.
        mock.patch.object(upstream, "systemone_answer", wraps=upstream.systemone_answer) as answered,
        model.register_forward_hook(lambda _module, inputs, output: passes.append((inputs[0], output))),
    ):
        try:
            reply = upstream.systemone(model, processor, body)
        except ValueError as error:
            if "schema requires" not in str(error):
                raise
            return {"name": case.name, "request": request, "error": str(error)}

    [(batch, [logits])] = passes
    [encoded] = batch["records"]
    *schema, system, closing, state = (len(upstream._tokens(*call.args)) for call in tokenized.call_args_list)
    prefix = len(encoded.input_ids) - sum(schema) - closing
    row = {
        "prefix": encoded.input_ids[:prefix],
        "tokens": encoded.input_ids[prefix:],
        "markers": [end - 1 - prefix for question in encoded.questions for _, end in question.option_spans],
        "logits": floats(torch.cat(logits)),
    }
    answers = [call.args for call in answered.call_args_list]
    return {
        "name": case.name,
        "request": request,
        "input_tokens": reply["usage"]["input_tokens"],
        "state_tokens": state,
        "state_tokens_dropped": system + state - prefix,
        "rows": [row],
        "answers": [floats([by_label[label] for label in labels(question)]) for question, by_label in answers],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", help="a folder, or owner/repo[@revision] on the Hub")
    parser.add_argument("out", type=Path, help="a .jsonl or .jsonl.gz file")
    chosen = parser.add_mutually_exclusive_group()
    chosen.add_argument("--tiny", action="store_true", help="record the edge cases too")
    chosen.add_argument("--limits", action="store_true", help="record only the largest requests")
    args = parser.parse_args()

    repo, _, revision = args.checkpoint.partition("@")
    folder = args.checkpoint if Path(args.checkpoint).is_dir() else snapshot_download(repo, revision=revision or None)
    model, processor = load(Path(folder))
    cases = clef_cases.limits() if args.limits else clef_cases.edges() if args.tiny else clef_cases.few()
    recording.write(args.out, PACKAGES, args.checkpoint, (record(model, processor, case) for case in cases))


if __name__ == "__main__":
    main()
