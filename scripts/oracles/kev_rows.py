"""How Kev 1.0 turns a request into token rows."""

import re
from calendar import month_name
from dataclasses import dataclass
from datetime import datetime
from itertools import combinations
from typing import Any

from tokenizers import Tokenizer

MAX_PREFIX = 65_536
MAX_ROW = 73_728

# strptime decides which of these are dates; the pattern only finds candidates.
DATE = re.compile(r"\b(?:(?:" + "|".join(month_name[1:]) + r") \d\d?, \d{4}|\d{4}-\d\d-\d\d)\b")


class TooLongError(ValueError):
    """The request is beyond Kev's token limits."""


@dataclass(frozen=True)
class Branch:
    """One question's tokens, and the index of each option's CLOSE among them."""

    tokens: list[int]
    markers: list[int]


def render(value: object, depth: int = 0) -> str:
    """Write a JSON value as an indented outline."""
    lines = []
    match value:
        case None:
            return ""
        case list():
            lines = ["- " + render(item, depth + 1).lstrip() for item in value]
        case dict():
            for key, item in value.items():
                gap = "\n" if isinstance(item, dict | list) else " "
                lines.append(key + ":" + gap + render(item, depth + 1))
        case _:
            return str(value)
    return "\n".join("  " * depth + line for line in lines)


def _dates(text: str) -> dict[str, int]:
    days = {}
    for spelling in DATE.findall(text):
        try:
            days[spelling] = datetime.strptime(spelling, "%Y-%m-%d" if "-" in spelling else "%B %d, %Y").toordinal()
        except ValueError:
            continue
    return days


def _distance(days: int) -> str:
    if days == 0:
        return "the same day as"
    unit = "day" if days in (1, -1) else "days"
    return f"{days} {unit} after" if days > 0 else f"{-days} {unit} before"


def add_date_facts(state: object) -> object:
    """Tell the state how far apart each two of its dates are."""
    days = _dates(render(state))
    if len(days) < 2:
        return state
    text = " ".join(f"{b} is {_distance(days[b] - days[a])} {a}." for a, b in combinations(days, 2))
    entry = {"date_facts": text}
    match state:
        case dict():
            return state | entry
        case list():
            return [*state, entry]
    return render(state) + "\n\n" + render(entry)


def options(question: dict[str, Any]) -> list[str]:
    """Return the text of each option."""
    criteria = question.get("criteria") or {}
    if question["type"] == "score":
        return [render(level) for level in criteria]
    if question["type"] == "noul":
        criteria = {"no": criteria.get("false"), "yes": criteria.get("true")}
    return [label + ("" if text in (None, "") else ": " + render(text)) for label, text in criteria.items()]


def build(tokenizer: Tokenizer, body: dict[str, Any], date_facts: bool = False) -> tuple[list[int], list[Branch]]:
    """Return a request's prefix, and a branch for each question."""

    def delimiter(name: str) -> int:
        return int(tokenizer.token_to_id(f"<|{name}|>"))

    def ids(text: str) -> list[int]:
        escaped = re.sub(r"<\|(\w+)\|>", "<\u00a6\\1\u00a6>", text, flags=re.ASCII)
        return list(tokenizer.encode(escaped, add_special_tokens=False).ids)

    state = add_date_facts(body["state"]) if date_facts else body["state"]
    prefix = [delimiter("fim_prefix"), *ids(render(state))]
    if len(prefix) > MAX_PREFIX:
        raise TooLongError(f"the state has {len(prefix)} tokens, and the limit is {MAX_PREFIX}")
    branches = []
    for question in body["questions"].values():
        tokens, markers = [delimiter("fim_middle"), *ids(render(question.get("instructions")))], []
        for option in options(question):
            tokens += [delimiter("box_start"), *ids(option), delimiter("box_end")]
            markers.append(len(tokens) - 1)
        tokens.append(delimiter("fim_suffix"))
        if len(prefix) + len(tokens) > MAX_ROW:
            raise TooLongError(f"a row has {len(prefix) + len(tokens)} tokens, and the limit is {MAX_ROW}")
        branches.append(Branch(tokens, markers))
    return prefix, branches
