"""Record what the decider-ai package computes for one of Mapika's checkpoints, on the CPU at fp32."""

import argparse
import json
from pathlib import Path
from unittest import mock

from decider import systemone
from decider.infer import Decider

import recording
from bodies import HIDDEN, REFUND, TEAM, TICKET, URGENCY, Case, ask, choice, common, digits, encode, noul, score
from corpus import SCRIPTS, prose
from recording import floats

PACKAGES = ["decider-ai", "transformers", "tokenizers", "torch"]
# Upstream refuses a single option, though Jev takes it.
REFUSED = {"choice-1", "score-1"}


def numbered(count: int) -> Case:
    return ask(f"choice-{count}", TICKET, choice("Which?", dict.fromkeys(f"{i}." for i in range(count))))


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
    records = [{"a": 1}, {"b": 2, "_index": "own"}, list(range(8)), list(range(7)), None, "x", {}, {"c": [0] * 8}]
    nones = ["None", " N/A\x1f", "none of these", "None of the above, sorry", "nonesuch"]
    return [
        *few(),
        *(case for case in common() if case is not HIDDEN and case.name not in REFUSED),
        ask("indexed-arrays", {"records": records}, REFUND),
        ask("nones", TICKET, choice("Which?", {**dict.fromkeys(nones), "none": "described"})),
        ask("numbered-levels", TICKET, score("How?", ["2: some", "\x1c-1 :\u3000less", "٣:x", "a 1: b", "1.5: c"])),
        ask("no-instructions", TICKET, noul(None, criteria={"true": "paid"})),
        ask("live-tokens", "<|endoftext|> <think>", choice("?", {"<|im_end|>": None, "b": "<|x|>"})),
        *map(numbered, [10, 11, 255]),
        ask("state-long", digits(1100), TEAM, REFUND),
    ]


def record(decider: Decider, case: Case) -> dict[str, object]:
    """Send a case down upstream's request path, and listen in on it."""
    request = encode(case.body)
    body = json.loads(request)
    with (
        mock.patch.object(decider, "_system_one_probs", wraps=decider._system_one_probs) as scored,
        # Upstream rounds its answers. The exact values last appear as this function's argument.
        mock.patch.object(systemone, "format_answer", wraps=systemone.format_answer) as answered,
    ):
        reply = decider.system_one(body["state"], body["questions"])

    prefix = decider.m.tok.encode("Context:\n" + systemone.render_state(body["state"]), add_special_tokens=False)
    rows = []
    for item in scored.call_args.args[0]:
        assert item["ids"][: len(prefix)] == prefix
        markers = [item["slots"][0] - len(prefix)] * item["nopts"][0]
        rows.append({"prefix": prefix, "tokens": item["ids"][len(prefix) :], "markers": markers})
    return {
        "name": case.name,
        "request": request,
        "input_tokens": reply["usage"]["input_tokens"],
        "rows": rows,
        "answers": [floats(call.args[1][: len(call.args[0]["options"])]) for call in answered.call_args_list],
    }


def load(checkpoint: str) -> Decider:
    return Decider(checkpoint, device="cpu")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", help="a folder, or owner/repo on the Hub")
    parser.add_argument("out", type=Path, help="a .jsonl or .jsonl.gz file")
    parser.add_argument("--tiny", action="store_true", help="record the edge cases too")
    args = parser.parse_args()

    decider = load(args.checkpoint)
    cases = edges() if args.tiny else few()
    recording.write(args.out, PACKAGES, args.checkpoint, (record(decider, case) for case in cases))


if __name__ == "__main__":
    main()
