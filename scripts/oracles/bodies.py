"""Builders for request bodies, and the requests that suit every model family."""

import json
import random
from dataclasses import dataclass

from corpus import CELLS, INTENTS, MESSAGES, SCRIPTS

Fields = dict[str, object]


@dataclass(frozen=True)
class Raw:
    """JSON text that goes into a body as it is spelled."""

    text: str


@dataclass(frozen=True)
class Case:
    """A named request body."""

    name: str
    body: Fields
    date_facts: bool = False


def encode(value: object) -> str:
    """Write compact JSON, so that a model cannot pass by echoing the request's own spacing."""
    if isinstance(value, Raw):
        return value.text
    if isinstance(value, dict):
        return "{" + ",".join(f"{encode(key)}:{encode(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(encode, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def choice(instructions: object, criteria: object, **extra: object) -> Fields:
    return {"type": "choice", "instructions": instructions, "criteria": criteria, **extra}


def score(instructions: object, criteria: object, **extra: object) -> Fields:
    return {"type": "score", "instructions": instructions, "criteria": criteria, **extra}


def noul(instructions: object, **extra: object) -> Fields:
    return {"type": "noul", "instructions": instructions, **extra}


def ask(name: str, state: object, *questions: object, **extra: object) -> Case:
    # The ids descend, so that sorting them changes the order of the rows.
    by_id = {f"q{len(questions) - i}": question for i, question in enumerate(questions)}
    return Case(name, {"model": "jev-latest", "state": state, "questions": by_id, **extra})


def intents(count: int) -> Fields:
    """Return a choice among count intents."""
    return choice("What does the user want?", dict.fromkeys(random.Random(count).sample(INTENTS, count)))


def digits(count: int) -> str:
    """Return text of count tokens for Qwen."""
    return "".join(random.Random(count).choices("0123456789", k=count))


TICKET = "My card was charged twice."
TEAM = choice("Which team?", {"billing": "payments", "shipping": "deliveries", "sales": None})
REFUND = noul("Is it about money?")
URGENCY = score("How urgent is it?", ["low", "medium", "high"])
ROUTE = CELLS["route"]["questions"]["database"]

# The one case of a tiny checkpoint whose hidden states are recorded.
HIDDEN = ask("hidden", TICKET, choice("Which team?", {"bank": None, "travel": "flights"}))

FLOATS = Raw("[1.50,1e2,1E+2,-0.0,0.0001,0.00001,1e15,1e16,0.1,2.5e-7,100.0]")
EXTREMES = Raw(
    '{"zero":-0,"big":123456789012345678901234567890,"odd":9007199254740993,'
    '"near":9007199254740993.0,"max":1.7976931348623157e308,"min":5e-324,"gone":1e-400}'
)
NESTED: Fields = {
    "z": {"b": [1, [2, [], {}], {"k": None, "l": [True]}], "a": {}},
    "e": [],
    "n": None,
    "f": False,
    "s": "two\nlines",
    "": "",
}


def common() -> list[Case]:
    """Return short requests that Jev accepts."""
    return [
        HIDDEN,
        ask("noul", TICKET, REFUND),
        ask("score", TICKET, URGENCY),
        ask("state-empty", "", TEAM),
        ask("state-empty-object", {}, REFUND),
        ask("state-empty-array", [], URGENCY),
        ask("state-nested", NESTED, TEAM),
        ask("state-array", [{"role": "user", "text": MESSAGES[40][1]}, "ok", 7, None], TEAM),
        ask("numbers-floats", FLOATS, REFUND),
        ask("numbers-extreme", EXTREMES, REFUND),
        ask(
            "duplicate-keys",
            Raw('{ "b" : 1,\n\t"a":{"x":1,"x":[2]}, "\\u0062":3 }'),
            choice("Which?", Raw('{"b":"old","a":null,"b":"new"}')),
        ),
        ask(
            "json-escapes",
            Raw(r'{"k\"\\":"\/ <a>&\u00e9\ud83d\ude00 \b\f\n\r\t\u0001\u001F\u007f\u2028"}'),
            REFUND,
        ),
        ask(
            "structured-questions",
            TICKET,
            choice({"task": "wähle", "n": Raw("2.50")}, {"a": {"x": [1]}, "b": [], "c": {}, "d": ""}),
            score(["rate", {"it": True}], [{"n": Raw("1e0")}, ["a", "b"], 3]),
            noul("Paid?", criteria={"true": {"paid": True}, "false": []}),
        ),
        ask(
            "noul-criteria",
            TICKET,
            noul("Paid?", criteria={"true": "it was", "false": "it was not"}),
            noul("Paid?", criteria={"true": "it was"}),
            noul("Paid?", criteria={"false": "", "true": None}),
            noul("Paid?", criteria=None),
        ),
        ask("choice-1", TICKET, intents(1)),
        ask("score-1", TICKET, score("How much?", ["some"])),
        ask("score-10", TICKET, score("How much?", list("abcdefghij"))),
        ask("unicode-question", TICKET, choice("何ですか e\u0301?", {"é": "да", "e\u0301": "👍", " 中 ": None})),
        ask("all-types", MESSAGES[20][1], TEAM, REFUND, URGENCY, intents(6)),
        *(ask(f"unicode-{name}", text, REFUND) for name, text in SCRIPTS.items()),
    ]
