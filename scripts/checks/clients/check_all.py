"""Runs every check and counts the outcomes. run.sh installs what this needs."""

import json
import os
import secrets
import subprocess
import sys
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import conformance
import laya_client
import mcp_client
import openai_sdk
import python_sdk
from harness import MODELS, ROOT, Outcome, Server, isolate, serving


def javascript(script: Path, server: Server) -> Iterator[Outcome]:
    command = ["node", str(script), server.url, *([server.key] if server.key else [])]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    yield from (Outcome(**json.loads(line)) for line in done.stdout.splitlines())
    if done.returncode != 0 or not done.stdout:
        yield Outcome("the script ran to its end", f"exit status {done.returncode}\n{done.stderr}")


def browser(binary: Path) -> Iterator[Outcome]:
    packages = ["./serve/internal/playground", "./bench/report"]
    command = ["go", "test", "-tags", "browser", "-count=1", "-json", "-run", "^TestPage$", *packages]
    environment = os.environ | {"GAVEL_BINARY": str(binary)}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    output: defaultdict[str, str] = defaultdict(str)
    actions: Counter[str] = Counter()
    for event in map(json.loads, done.stdout.splitlines()):
        name = event.get("Test", "").partition("/")[2].replace("_", " ")
        output[name] += event.get("Output", "")
        if name and event["Action"] in ("pass", "fail", "skip"):
            actions[event["Action"]] += 1
            yield Outcome(name, "" if event["Action"] == "pass" else output[name])
    if not actions or (done.returncode != 0 and not actions["fail"]):
        yield Outcome(
            "go test ran to its end", f"exit status {done.returncode}\n{''.join(output.values())}{done.stderr}"
        )


def suites(binary: Path, script: Path) -> Iterator[tuple[str, Iterator[Outcome]]]:
    for label, key in (("without a key", None), ("with a key", secrets.token_hex(16))):
        with serving(binary, key) as server:
            yield f"jevcompat on Laya, {label}", conformance.check(server, "jev-latest")
            for model in list(MODELS)[1:]:
                yield f"jevcompat on {model}, {label}", conformance.check(server, model)
            yield f"Python SDK, {label}", python_sdk.check(server)
            yield f"JavaScript SDKs, {label}", javascript(script, server)
            yield f"OpenAI's Python package, {label}", openai_sdk.check(server)
            yield f"Laya's remote client, {label}", laya_client.check(server)
            yield f"MCP's Python client, {label}", mcp_client.check(server)
    with serving(binary, None, "--strict-jev") as server:
        yield "jevcompat on Laya, with --strict-jev", conformance.check(server, "jev-latest", strict=True)
        yield "jevcompat on clef, with --strict-jev", conformance.check(server, "clef", strict=True)
    yield "The pages in Chromium", browser(binary)


def main() -> int:
    binary, script = (Path(argument).resolve() for argument in sys.argv[1:])
    if not __debug__:
        raise SystemExit("the checks are assert statements; unset PYTHONOPTIMIZE")
    isolate()
    passed = failed = 0
    for title, suite in suites(binary, script):
        outcomes = list(suite)
        passes = sum(not outcome.failure and not outcome.exception for outcome in outcomes)
        print(f"{title}: {passes} of {len(outcomes)}", flush=True)
        passed += passes
        for outcome in outcomes:
            if outcome.failure:
                failed += 1
                print(f"  FAILED {outcome.name}\n{textwrap.indent(outcome.failure.rstrip(), '    ')}")
            elif outcome.exception:
                print(f"  excepted {outcome.name}: {outcome.exception}")
    print(f"{passed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
