"""The model-written text that requests quote, and that the full-size Kev shapes' tokenizer is trained on."""

import json
from pathlib import Path
from typing import Any

DATA = Path(__file__).parent / "data"


def _read(name: str) -> Any:
    return json.loads((DATA / name).read_text(encoding="utf-8"))


_DATABASES = _read("databases.json")
DESCRIPTIONS: dict[str, str] = {name: database["about"] for name, database in _DATABASES.items()}
QUESTIONS: list[str] = [text for database in _DATABASES.values() for text in database["questions"]]
# Each is an intent and a message that has it.
MESSAGES: list[tuple[str, str]] = list(_read("messages.json").items())
INTENTS = sorted(intent for intent, _ in MESSAGES)
CELLS: dict[str, dict[str, Any]] = _read("cells.json")

SCRIPTS = {
    "latin": "Größe, déjà vu, mañana, Łódź, İstanbul, Việt Nam",
    "decomposed": "cafe\u0301 A\u030a \u212b q\u0323\u0307 q\u0307\u0323 \u1112\u1161\u11ab \ufb01",
    "cjk": "注文した机が届きません。请退款。환불해 주세요",
    "marks": "क्षमा करें, पैसे वापस दें। น้ำท่วมบ้าน مَرْحَبًا שָׁלוֹם",
    "cyrillic-greek": "Верните деньги, пожалуйста. Ευχαριστώ",
    "emoji": "ok 👍🏽 👩\u200d👩\u200d👧 🇳🇴 ❤\ufe0f \U0001d518 \U0010fffd \ufffd",
    "digits": "12345678 3.14159 1,284.50 ٣٤٥ ½ x² Ⅷ",
    "contractions": "I'm sure it's DON'T, we'LL, they've, o'clock, 'S and it\u2019s",
    "spaces": "  a  b   c" + " " * 30 + "d\t\te \n\n\nf\r\n g\u00a0h\u2003\u3000i\u2028j\u0085 k  ",
    "controls": "nul\x00 bell\x07 \b\f\x0b esc\x1b \x1c\x1f del\x7f \ufeff\u200b\u00ad",
}


def _strings(value: object) -> list[str]:
    if isinstance(value, dict):
        return [text for key, item in value.items() for text in [key, *_strings(item)]]
    if isinstance(value, list):
        return [text for item in value for text in _strings(item)]
    return [str(value)]


def prose(count: int, start: int = 0) -> str:
    """Return count questions as one paragraph, going round when they run out."""
    return " ".join(QUESTIONS[i % len(QUESTIONS)] for i in range(start, start + count))


def english() -> list[str]:
    """Return all the English text."""
    return QUESTIONS + [text for _, text in MESSAGES] + INTENTS + _strings([DESCRIPTIONS, CELLS])
