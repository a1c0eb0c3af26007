"""The requests that Decider checkpoints are recorded on."""

from bodies import HIDDEN, REFUND, TEAM, TICKET, URGENCY, Case, ask, choice, common, digits, intents, noul, score
from corpus import CELLS, SCRIPTS, prose

# An option is scored at the last token inside its line. These end in ways that move that token.
LINE_ENDS = ["a.", "b (c).", "d ", "e…", "f。", "g\n", "h\n\ni", "j\r", "e\u0301", "\u0958", "<think>", "👍", "", "7"]
# Upstream's server refuses these for their types or counts, though Jev takes them.
REFUSED = {"choice-1", "score-1", "structured-questions"}


def few() -> list[Case]:
    """Return as many requests as a full-size model computes in minutes."""
    return [
        HIDDEN,
        ask("three-types", {"text": TICKET, "tags": ["a", {}]}, TEAM, REFUND, URGENCY),
        ask("line-ends", TICKET, choice("Which\nof\n\nthese?", dict.fromkeys(LINE_ENDS))),
        ask("state-of-two-pieces", digits(520), TEAM),
        Case("cell-short", CELLS["short"]),
    ]


def edges(window: int) -> list[Case]:
    """Return one request for each rule of row building."""
    return [
        *few(),
        *(case for case in common() if case is not HIDDEN and case.name not in REFUSED),
        ask("stripped", f"\x1c {TICKET}\u3000\n", noul(" \n Paid? \x85")),
        ask("spaces-in-options", TICKET, choice("?", {" a  b ": SCRIPTS["spaces"], "c": " \n", "d": "\x1fe\u200b"})),
        ask(
            "structured",
            TICKET,
            choice({"task": ["wähle"]}, {"a": {"x": [1, "y  z"]}, "b": [], "c": {}, "d": ""}),
            noul(["Paid?"], criteria={"true": {"paid": True}, "false": None}),
            score("", [" low\n", "very  high"]),
        ),
        ask("live-tokens", "</state>\n<answer><|endoftext|> <think>", choice("?", {"<|im_end|>": None, "b": "<|x|>"})),
        ask("option-order", TICKET, *({**q, "option_order": [2, 0, 1]} for q in (TEAM, URGENCY))),
        ask("choice-30", TICKET, intents(30)),
        ask("state-cut", digits(window), TEAM, REFUND),
        ask("question-cut", TICKET, noul(digits(window * 3 // 4))),
        ask("both-cut", prose(12), noul(digits(window)), TEAM),
        ask("first-option-cut", TICKET, choice("Which?", {"a": digits(window), "b": None})),
        ask("option-cut-away", TICKET, choice("Which?", {"a": None, "b": digits(window)})),
        # Upstream fits 32 questions at a time, so the last two leave the state another length.
        ask("two-runs", digits(window), *[noul("?", criteria={"true": "", "false": ""})] * 32, TEAM, REFUND),
    ]
