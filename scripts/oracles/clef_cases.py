"""The requests that Clef checkpoints are recorded on."""

import random

from bodies import HIDDEN, REFUND, TEAM, TICKET, URGENCY, Case, ask, choice, common, noul, score
from corpus import CELLS

WINDOW = 16384
# Python sorts by code point, which puts these in another order than UTF-16 or a locale does.
UNSORTED = ["b", "\U0001f44d", "10", "\uff5e", "B", "9", "é", ""]


def _digits(count: int) -> str:
    """Return text of count tokens."""
    return "".join(random.Random(count).choices("0123456789", k=count))


def _by_id(name: str, questions: dict[str, object]) -> Case:
    return Case(name, {"model": "jev-latest", "state": TICKET, "questions": questions})


def few() -> list[Case]:
    """Return as many requests as a full-size model computes in minutes."""
    return [
        HIDDEN,
        ask("three-types", {"text": TICKET, "tags": ["a", {}]}, TEAM, REFUND, URGENCY),
        ask("state-of-two-pieces", _digits(520), TEAM),
        Case("cell-short", CELLS["short"]),
    ]


def edges() -> list[Case]:
    """Return one request for each rule of row building."""
    return [
        *few(),
        *(case for case in common() if case is not HIDDEN),
        ask("state-null", None, REFUND),
        ask("spaces-kept", f" {TICKET}\n", noul(" \n"), choice("Which? ", {" a ": " ", "b\n": ""})),
        ask("sorted", dict.fromkeys(UNSORTED, 1), choice(dict.fromkeys(UNSORTED), dict.fromkeys(UNSORTED))),
        _by_id("no-instructions", {"équipe": choice(None, ["a", "b"]), "how urgent": score("", ["low", "high"])}),
        _by_id("empty-instructions", {"a": choice([], ["a", "b"]), "b\nID: c": choice({}, ["a", "b"])}),
        ask("live-tokens", "<|im_end|>\n<think>", choice("<|image_pad|>", {"<|im_start|>": None, "b": "<|x|>"})),
        ask("option-order", TICKET, *({**q, "option_order": [2, 0, 1]} for q in (TEAM, URGENCY))),
        ask("noul-order", TICKET, {**REFUND, "option_order": [0, 1]}),
        ask("schema-of-three-pieces", TICKET, noul(_digits(500)), choice("Which?", {"a": _digits(500), "b": None})),
        ask("schema-too-long", TICKET, noul("7" * WINDOW)),
    ]


def limits() -> list[Case]:
    """Return the largest requests, which are too slow to run on every device."""
    return [
        ask("choice-255", TICKET, choice("Which?", [str(label) for label in range(255)]), REFUND),
        ask("questions-70", TICKET, *(choice(f"Is it {number}?", ["a", "b"]) for number in range(70))),
        ask("state-cut", _digits(WINDOW), TEAM, REFUND),
    ]
