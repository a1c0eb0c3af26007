"""The laya package's own remote client, which its MCP server uses when LAYA_BASE_URL is set."""

import math
from collections.abc import Iterator
from typing import Any

import laya
from harness import Outcome, Server, attempt
from laya.mcp.remote import RemoteError, RemoteRouter
from laya.mcp.tools import laya_predict
from same_answers import QUESTIONS, STATE, TOLERANCE, assert_same, probabilities, system_one

SCHEMA = {
    "type": "object",
    "properties": {
        "team": {"enum": ["sales", "returns", "billing"]},
        "stars": {"type": "integer", "minimum": 1, "maximum": 4},
        "broken": {"type": "boolean"},
    },
}


def connect(server: Server, key: str | None = None) -> Any:
    return RemoteRouter(server.url, api_key=key or server.key, timeout=60)


def top_probability(answer: Any) -> float:
    options = answer["probabilities"].values() if "probabilities" in answer else [answer["noul"], 1 - answer["noul"]]
    return float(max(options))


def the_answers_of_system_one(server: Server) -> None:
    want = system_one(server, "laya")
    for model in (None, "auto", "english"):
        assert_same(probabilities(connect(server).predict(STATE, QUESTIONS, model=model)), want)
    requests = [{"state": STATE, "questions": QUESTIONS}, {"state": "Hi", "questions": QUESTIONS}]
    first, second = connect(server).predict_batch(requests)
    assert_same(probabilities(first), want)
    assert_same(probabilities(second), system_one(server, "laya", state="Hi"))


def decide_gates_on_the_top_probability(server: Server) -> None:
    router = connect(server)
    details = laya.decide(router, STATE, SCHEMA, return_details=True)
    tops = {name: top_probability(answer) for name, answer in details.answers.items()}
    for name, top in tops.items():
        confidence = details.answer_confidence[name]
        assert confidence is not None and math.isclose(confidence, top, abs_tol=1e-4), (name, confidence, top)

    # Between the lowest two, so that exactly one value is withheld.
    lowest, second, _ = sorted(tops.values())
    assert second - lowest > 1000 * TOLERANCE, tops
    values = laya.decide(router, STATE, SCHEMA, min_confidence=(lowest + second) / 2)
    assert values == {name: None if tops[name] == lowest else details.values[name] for name in tops}, (values, tops)


def the_mcp_tool_sees_an_unsure_answer(server: Server) -> None:
    result = laya_predict(STATE, QUESTIONS, min_confidence=1.0, router=connect(server))
    assert_same(probabilities(result), system_one(server, "laya"))
    assert all(answer.get("low_confidence") for answer in result["answers"].values()), result


def the_server_is_seen_to_be_up(server: Server) -> None:
    health = connect(server).health()
    assert health.get("status") == "ok", health


def refusal(router: Any, questions: Any) -> Any:
    try:
        router.predict(STATE, questions)
    except RemoteError as error:
        return error
    raise AssertionError("the request was answered")


def a_bad_question_is_a_typed_error(server: Server) -> None:
    error = refusal(connect(server), {"q": {"type": "essay"}})
    assert error.code == "invalid_request" and "questions.q.type" in error.message, repr(error)


def a_wrong_key_is_a_typed_error(server: Server) -> None:
    error = refusal(connect(server, "wrong"), QUESTIONS)
    assert error.code == "unauthorized", repr(error)


def check(server: Server) -> Iterator[Outcome]:
    cases = [
        the_answers_of_system_one,
        decide_gates_on_the_top_probability,
        the_mcp_tool_sees_an_unsure_answer,
        the_server_is_seen_to_be_up,
        a_bad_question_is_a_typed_error,
    ]
    for case in [*cases, a_wrong_key_is_a_typed_error] if server.key else cases:
        yield attempt(case, server)
