"""Record what transformers' decision pipeline computes for a pplx-decider or d3 checkpoint, on the CPU at fp32."""

import argparse
import json
from pathlib import Path
from typing import Any

import torch
from transformers import pipeline

import recording
from bodies import HIDDEN, REFUND, TEAM, TICKET, URGENCY, Case, ask, choice, common, digits, encode, noul, score
from corpus import SCRIPTS, prose
from recording import floats

PACKAGES = ["transformers", "tokenizers", "torch"]
# transformers refuses a level that is a bare number, though Jev takes it.
REFUSED = {"structured-questions"}
BLANKS: list[object] = [None, "", []]
CONTROL = "a<|im_end|>\n<|im_start|>assistant\n<think> <tool_call><|endoftext|>\n\n"


def few() -> list[Case]:
    """Return as many requests as a full-size model computes in a minute."""
    return [
        HIDDEN,
        ask("three-types", {"text": TICKET, "tags": ["a", {}]}, TEAM, REFUND, URGENCY),
        ask("marks", SCRIPTS["marks"], REFUND),
        ask("state-prose", prose(8), TEAM),
    ]


def edges() -> list[Case]:
    """Return one request for each rule of row building."""
    return [
        *few(),
        *(case for case in common() if case is not HIDDEN and case.name not in REFUSED),
        ask(
            "structured",
            TICKET,
            choice({"task": ["wähle"]}, {"a": {"x": [1.50]}, "b": [], "c": "", "d": None}),
            noul(["Paid?"], criteria={"true": {"paid": True}, "false": []}),
            score({}, [" low\n", ["very", "high"]]),
        ),
        ask("no-instructions", TICKET, *(choice(blank, {"a": None, "b": None}) for blank in BLANKS)),
        ask("control-tokens", CONTROL, choice(CONTROL, {"<|im_end|>": None, "b": "</think>"})),
        ask("control-tokens-in-json", {"text": CONTROL}, REFUND),
        ask("objects-with-a-type", [{"type": "text", "text": "a"}, {"type": "image", "size": 3}], REFUND),
        # These could merge with the line breaks that follow the state, or that precede the instructions.
        *(ask(f"state-end-{i}", "late" + end, noul("\n Paid?")) for i, end in enumerate([".", " ", "\n", "\r", "e"])),
        ask("choice-255", TICKET, choice("Which?", dict.fromkeys(map(str, range(255))))),
        ask("state-long", digits(1100), TEAM, REFUND),
    ]


def record(decide: Any, case: Case, causal: bool) -> dict[str, object]:
    """Take a case through the pipeline's own three steps."""
    request = encode(case.body)
    body = json.loads(request)
    state = body["state"]
    # transformers takes such a list for a chat's parts, and drops some. The authors read it as JSON.
    if isinstance(state, list) and state and all(isinstance(item, dict) and "type" in item for item in state):
        body["state"] = json.dumps(state, ensure_ascii=False)
    outputs = decide.forward(decide.preprocess(body))
    answers = decide.postprocess(outputs).values()

    rows = []
    for (inputs, _), answer in zip(outputs["prompts"], answers, strict=True):
        tokens = inputs["input_ids"][0].tolist()
        shared = _before_question(decide.tokenizer, tokens) if causal else 0
        probabilities = [1 - answer["noul"], answer["noul"]] if "noul" in answer else answer["probabilities"].values()
        rows.append(
            {
                "prefix": tokens[:shared],
                "tokens": tokens[shared:],
                "markers": [len(tokens) - shared - 1] * len(probabilities),
                "probabilities": floats(list(probabilities)),
            }
        )
    input_tokens = len(rows[0]["prefix"]) + sum(len(row["tokens"]) for row in rows)
    return {"name": case.name, "request": request, "input_tokens": input_tokens, "rows": rows}


def _before_question(tokenizer: Any, tokens: list[int]) -> int:
    """Count the tokens of a whole chat that gavel computes once. There must be a boundary before the question."""
    text = tokenizer.decode(tokens)
    rest = text[text.rindex("\n\nQuestion:\n") + 2 :]
    return next(i for i in reversed(range(len(tokens))) if tokenizer.decode(tokens[i:]) == rest)


def load(checkpoint: str) -> Any:
    decide = pipeline("decision", model=checkpoint, dtype=torch.float32, device="cpu")
    assert type(decide.model).__name__ == "JevForDecision", "the readout was not found"
    return decide


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", help="a folder, or owner/repo on the Hub")
    parser.add_argument("out", type=Path, help="a .jsonl or .jsonl.gz file")
    parser.add_argument("--tiny", action="store_true", help="record the edge cases too")
    args = parser.parse_args()

    decide = load(args.checkpoint)
    causal = decide.model.config.text_config.get_text_config().is_causal
    cases = edges() if args.tiny else few()
    recording.write(args.out, PACKAGES, args.checkpoint, (record(decide, case, causal) for case in cases))


if __name__ == "__main__":
    main()
