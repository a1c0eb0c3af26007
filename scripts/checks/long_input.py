"""Measure the ways of reading long input, for docs/performance.md.

Usage: long_input.py GAVEL MODEL FOLDER

It writes seeded, model-labelled tasks into FOLDER, has `gavel bench` ask each in two ways, and prints a table.
A run that was stopped resumes.
"""

import json
import random
import statistics
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

MESSAGES: dict[str, list[str]] = {}
for entry in (Path(__file__).parents[2] / "bench/workload/data/messages.tsv").read_text("utf-8").splitlines():
    intent, text = entry.split("\t")
    MESSAGES.setdefault(intent, []).append(text)

TOPICS = {
    topic: [text for intent, texts in MESSAGES.items() if any(word in intent for word in words) for text in texts]
    for topic, words in {
        "delivery": ("delivery", "track order"),
        "payments": ("payment", "charge", "refund"),
        "account": ("account", "password", "user"),
        "subscription": ("subscription", "plan"),
    }.items()
}
INTENTS = ["late delivery", "request refund", "reset password", "book appointment"]
# Makes a thread of more than one row, in words.
THREAD = 440

Example = tuple[str, str]


def notes(draw: random.Random, count: int) -> str:
    """Sentences that ask for nothing."""
    parts = (
        ["The archivist", "A colleague", "The night porter", "Our surveyor", "An apprentice", "A visitor"],
        ["inspected", "moved", "catalogued", "photographed", "dusted", "sketched", "repainted"],
        ["the oak cabinet", "two stone benches", "the old map", "the brass railing", "some empty crates"],
        ["in the east wing.", "near the courtyard.", "behind the library.", "on the upper landing."],
    )
    return " ".join(draw.choice(part) for _ in range(count) for part in parts)


def thread(draw: random.Random, topic: str, words: int) -> str:
    lines: list[str] = []
    while sum(len(line.split()) for line in lines) < words:
        lines.append(f"Customer: {draw.choice(TOPICS[topic])}\n")
    return "".join(lines)


def passage(draw: random.Random, _: int) -> Example:
    intent, before = draw.choice(INTENTS), draw.randrange(52)
    return f"{notes(draw, before)} The user says: {draw.choice(MESSAGES[intent])} {notes(draw, 52 - before)}", intent


def only(draw: random.Random, index: int) -> Example:
    ending = "delivery" if index % 2 else "payments"
    return thread(draw, "delivery", THREAD * 3 // 4) + thread(draw, ending, THREAD // 4), str(ending == "delivery")


def mostly(draw: random.Random, _: int) -> Example:
    most, least = draw.sample(sorted(TOPICS), 2)
    parts = [thread(draw, most, THREAD * 2 // 3), thread(draw, least, THREAD // 3)]
    return "".join(draw.sample(parts, 2)), most


def one_of_many(draw: random.Random, index: int) -> Example:
    intents = sorted(MESSAGES)
    intent = intents[index % len(intents)]
    return MESSAGES[intent][index // len(intents)], intent


def choice(instructions: str, options: list[str]) -> dict[str, Any]:
    return {"type": "choice", "instructions": instructions, "criteria": options}


WINDOWS = {"whole": {"overflow": "fit"}, "windows": {"overflow": "windows"}}
# So small a row forces groups of about 16, as more than 64 options would.
ROUNDS = {"one row": {"max_len": 512}, "rounds": {"max_len": 112}}
WANTS = "What does the user want?"
TASKS: list[tuple[Callable[[random.Random, int], Example], int, dict[str, Any], dict[str, Any]]] = [
    (one_of_many, 126, choice(WANTS, random.Random(0).sample(sorted(MESSAGES), len(MESSAGES))), ROUNDS),
    (passage, 30, choice(WANTS, INTENTS), WINDOWS),
    (only, 30, {"type": "noul", "instructions": "Is this only about a delivery?"}, WINDOWS),
    (mostly, 30, choice("What is this mostly about?", sorted(TOPICS)), WINDOWS),
]


def main(gavel: str, model: str, folder: str) -> None:
    Path(folder).mkdir(exist_ok=True)
    print("| task | read as | right | mean top probability | mean tokens |\n|---|---|---|---|---|")
    for make, count, question, ways in TASKS:
        rows, asked, out = (Path(folder, f"{make.__name__}{end}") for end in (".jsonl", ".json", ".results.jsonl"))
        draw = random.Random(1)
        examples = [make(draw, index) for index in range(count)]
        rows.write_text("".join(json.dumps({"text": text, "label": label}) + "\n" for text, label in examples))
        asked.write_text(json.dumps(question))
        targets = [f"{name}={model},extra={json.dumps(extra)}" for name, extra in ways.items()]
        flags = [f"--workload={rows}", f"--question={asked}", f"--out={out}", "--precision=int8", "--timeout=10m"]
        subprocess.run([gavel, "bench", *targets, *flags], stdout=sys.stderr, check=True)
        lines = [json.loads(line) for line in out.read_text("utf-8").splitlines()]
        for name in ways:
            made = [line for line in lines if line.get("target") == name and not line.get("warmup")]
            right = sum(line["answers"][0] == line["expected"] for line in made)
            sure = statistics.mean(max(line["probabilities"]) for line in made)
            tokens = statistics.mean(line["input_tokens"] for line in made)
            print(f"| {make.__name__} | {name} | {right} of {len(made)} | {sure:.2f} | {tokens:.0f} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
