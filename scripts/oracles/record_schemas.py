"""Records the questions and values that the laya package makes of JSON Schemas.

python scripts/oracles/record_schemas.py > model/schema/testdata/upstream.json
"""

import json
import random
from importlib.metadata import version
from typing import Any

from laya.structured import answers_to_json, questions_from_json_schema

DEFINITIONS = {
    "Team": {"enum": ["shipping", "billing"], "type": "string", "description": "An enumeration."},
    "Alias": {"$ref": "#/$defs/Team"},
}
SCHEMAS: dict[str, dict[str, Any]] = {
    "plain": {
        "team": {"type": "string", "enum": ["zoo", "billing", "expédition"], "description": "Who handles this?"},
        "urgent": {"type": "boolean"},
        "stars": {"type": "integer", "minimum": 1, "maximum": 5},
    },
    "typed values": {
        "mixed": {"enum": [3, 2.5, 1e22, "text", True, None]},
        "both": {"enum": [True, False], "description": "It is late."},
        "fixed": {"const": False},
        "signed": {"type": "number", "minimum": -4, "maximum": 5, "description": "How warm is it?"},
    },
    "wrapped": {
        "ref": {"$ref": "#/$defs/Team"},
        "described": {"$ref": "#/$defs/Alias", "description": "Which team?"},
        "old": {"allOf": [{"$ref": "#/definitions/Team"}], "description": "Which other team?"},
        "optional": {"anyOf": [{"$ref": "#/$defs/Team"}, {"type": "null"}], "default": None},
        "either": {"oneOf": [{"type": "null"}, {"type": "boolean"}], "description": "It is paid."},
        "listed": {"type": ["integer", "null"], "minimum": 0, "maximum": 2},
    },
}


def made_up_answer(question: dict[str, Any], draw: random.Random) -> tuple[list[float], dict[str, Any]]:
    labels = list(question.get("criteria", ["false", "true"]))
    weights = [draw.random() for _ in labels]
    p = [weight / sum(weights) for weight in weights]
    return p, {"noul": p[-1], "choice": labels[p.index(max(p))], "probabilities": dict(enumerate(p))}


def main() -> None:
    draw = random.Random(1)
    cases = []
    for name, properties in SCHEMAS.items():
        schema = {"type": "object", "properties": properties, "$defs": DEFINITIONS, "definitions": DEFINITIONS}
        questions = questions_from_json_schema(schema)
        replies = []
        for _ in range(4):
            made_up = {key: made_up_answer(question, draw) for key, question in questions.items()}
            values = answers_to_json({key: answer for key, (_, answer) in made_up.items()}, schema)
            replies.append({"probabilities": [p for p, _ in made_up.values()], "values": values})
        cases.append(json.dumps({"name": name, "schema": schema, "questions": questions, "replies": replies}))
    print(f'{{"oracle": "laya {version("laya")}", "cases": [\n' + ",\n".join(cases) + "\n]}")


if __name__ == "__main__":
    main()
