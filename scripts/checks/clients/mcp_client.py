"""MCP's official Python client, against gavel mcp and /mcp, with and without the older handshake."""

import asyncio
import json
import os
from collections.abc import Iterator
from typing import Any, Literal

import httpx2
import jsonschema
import pydantic
from harness import LOADING, Outcome, Server, attempt, spec
from mcp import Client, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from same_answers import QUESTIONS, STATE, assert_same, probabilities, system_one

MODES = ("auto", "legacy")


class Ticket(pydantic.BaseModel):
    team: Literal["sales", "returns", "billing"] | None = pydantic.Field(description="Who takes this?")
    stars: int = pydantic.Field(gt=0, le=3, description="How pleased is the customer?")
    broken: bool


TICKET_ASKS = {
    "team": {"type": "choice", "instructions": "Who takes this?", "criteria": ["sales", "returns", "billing"]},
    "stars": {"type": "score", "instructions": "How pleased is the customer?", "criteria": ["1", "2", "3"]},
    "broken": {"type": "noul", "instructions": "Is `broken` true?"},
}


async def use_the_tools(transport: Any, mode: str, server: Server, model: str, named: dict[str, str]) -> None:
    async with Client(transport, mode=mode, read_timeout_seconds=120) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}

        async def call(tool: str, **arguments: Any) -> Any:
            jsonschema.validate(arguments, tools[tool].input_schema)
            result: Any = await client.call_tool(tool, arguments | named)
            assert not result.is_error and json.loads(result.content[0].text) == result.structured_content, result
            return result.structured_content

        bad: Any = await client.call_tool("decide", {"state": "Hi", "questions": {"q": {"type": "essay"}}})
        assert bad.is_error and "questions.q.type" in bad.content[0].text, bad

        reply = await call("decide", state=STATE, questions=QUESTIONS)
        assert_same(probabilities(reply), system_one(server, model))
        assert reply["model"] == model, reply

        quoted: Any = await client.call_tool("decide", {"state": STATE, "questions": json.dumps(QUESTIONS)} | named)
        assert_same(probabilities(quoted.structured_content), reply)
        if not named:  # Over HTTP this refusal is a status.
            large: Any = await client.call_tool("decide", {"state": [0] * 200_000, "questions": QUESTIONS})
            assert large.is_error and "entries" in large.content[0].text, large

        reply = await call("decide_schema", state=STATE, schema=Ticket.model_json_schema())
        want = system_one(server, model, questions=TICKET_ASKS)
        assert_same(probabilities(reply), want)
        team, stars, broken = want["answers"].values()
        likeliest = max(stars["probabilities"], key=stars["probabilities"].get)
        ticket = Ticket(team=team["choice"], stars=int(likeliest) + 1, broken=broken["noul"] >= 0.5)
        assert Ticket.model_validate(reply["values"], strict=True) == ticket, (reply, ticket)


def over_stdio(server: Server, mode: str, model: str, *arguments: str) -> None:
    command = StdioServerParameters(
        command=server.binary, args=["mcp", *arguments], env={"KEY": server.key or "unused"}
    )
    with open(os.devnull, "w") as log:
        asyncio.run(use_the_tools(stdio_client(command, errlog=log), mode, server, model, {}))


def a_local_model_over_stdio(server: Server) -> None:
    for mode, model in zip(MODES, ("laya", "kev"), strict=True):
        over_stdio(server, mode, model, spec(model), *LOADING)


def a_url_over_stdio(server: Server) -> None:
    over_stdio(server, "auto", "kev", f"{server.url},model=kev,key-env=KEY")


async def over_http(server: Server, mode: str, model: str) -> None:
    async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {server.key}"}, timeout=60) as http:
        transport = streamable_http_client(server.url + "/mcp", http_client=http)
        await use_the_tools(transport, mode, server, model, {"model": model})


def the_servers_own_route(server: Server) -> None:
    for mode, model in zip(MODES, ("laya", "kev"), strict=True):
        asyncio.run(over_http(server, mode, model))


def check(server: Server) -> Iterator[Outcome]:
    yield attempt(the_servers_own_route, server)
    if server.key:
        yield attempt(a_url_over_stdio, server)
    else:
        yield attempt(a_local_model_over_stdio, server)
