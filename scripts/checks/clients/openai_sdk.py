"""OpenAI's official Python package, against /v1/decisions and /v1/models."""

import json
import re
import subprocess
from collections.abc import Iterator
from typing import Any

import openai
from harness import MODELS, Outcome, Server, attempt
from same_answers import LEVELS, QUESTIONS, STATE, TEAMS, assert_same, post, probabilities, system_one

CHOICES = [{"value": team} | ({"description": text} if text else {}) for team, text in TEAMS.items()]
ASKED: Any = [
    {"type": "choice", "name": "team", "instructions": "Who takes this?", "choices": CHOICES},
    {"type": "score", "instructions": "How soon must we answer?", "levels": [{"label": level} for level in LEVELS]},
    {"type": "predicate", "name": "broken", "instructions": "Is something broken?"},
]


def connect(server: Server, key: str | None = None) -> Any:
    # Unless told to, the client checks no reply against its own types.
    return openai.OpenAI(
        base_url=server.url + "/v1",
        api_key=key or server.key or "unused",
        max_retries=0,
        timeout=60,
        _strict_response_validation=True,
    )


def message(part: dict[str, Any]) -> list[dict[str, Any]]:
    return [{"role": "user", "content": [part]}]


def the_probabilities_of_systemone(server: Server) -> None:
    text = STATE["message"]
    inputs = [(text, text), (message({"type": "input_json", "data": STATE}), STATE)]
    with connect(server) as client:
        # Clef reads ids, and a question with no name has another here.
        for model in ("gpt-6-luna", *(name for name in MODELS if name != "clef")):
            for given, state in inputs:
                decision = client.decisions.create(model=model, input=given, questions=ASKED)
                want = system_one(server, model, state)
                choice, score, predicate = decision.answers
                got = [(str(option.value), option.probability) for option in choice.probabilities + score.probabilities]
                assert_same([*got, ("true", predicate.probability)], want)
                assert (choice.choice, decision.model) == (want["answers"]["team"]["choice"], want["model"]), decision
                assert [answer.name for answer in decision.answers] == ["team", None, "broken"], decision
                assert [level.label for level in score.probabilities] == LEVELS, score
                assert decision.usage.total_tokens == want["usage"]["input_tokens"], decision.usage
                assert re.fullmatch("req_[0-9a-f]{32}", decision._request_id), decision._request_id


def the_models_are_listed(server: Server) -> None:
    with connect(server) as client:
        listed = {model.id for model in client.models.list()}
    assert listed >= set(MODELS), listed


def refusal(client: Any, **fields: Any) -> Any:
    try:
        with client:
            client.decisions.create(**{"model": "laya", "input": "Hi", "questions": ASKED} | fields)
    except openai.APIStatusError as error:
        return error
    raise AssertionError("the request was answered")


def errors_are_typed_and_say_why(server: Server) -> None:
    error = refusal(connect(server), input=message({"type": "input_image", "image_url": "data:image/png;base64,AA=="}))
    assert isinstance(error, openai.BadRequestError) and "text only" in error.message, repr(error)
    assert (error.type, error.param) == ("invalid_request_error", "input[0].content[0]"), error.body
    error = refusal(connect(server), model="no-such-model")
    assert isinstance(error, openai.NotFoundError) and error.code == "model_not_found", repr(error)
    if server.key:
        error = refusal(connect(server, "wrong"))
        assert isinstance(error, openai.AuthenticationError) and error.code == "invalid_api_key", repr(error)


def jevs_shape_on_the_same_path(server: Server) -> None:
    reply = post(server, "/v1/decisions", model="kev", state=STATE, questions=QUESTIONS)
    assert_same(probabilities(reply), system_one(server, "kev"))


def gavel_as_a_client_of_this_dialect(server: Server) -> None:
    command = [server.binary, "ask", f"{server.url},dialect=openai,model=kev,key-env=KEY", "--json"]
    request = json.dumps({"state": STATE, "questions": QUESTIONS})
    done = subprocess.run(command, input=request, env={"KEY": server.key or "unused"}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert_same(probabilities(json.loads(done.stdout)), system_one(server, "kev"))


def the_route_is_the_model_that_answers(server: Server) -> None:
    for model in ("jev-latest", "kev-latest", *MODELS):
        route = post(server, "/v1/route", model=model, state=STATE, questions={})
        assert route["model"] == system_one(server, model)["model"], route


def check(server: Server) -> Iterator[Outcome]:
    for case in (
        the_probabilities_of_systemone,
        the_models_are_listed,
        errors_are_typed_and_say_why,
        jevs_shape_on_the_same_path,
        gavel_as_a_client_of_this_dialect,
        the_route_is_the_model_that_answers,
    ):
        yield attempt(case, server)
