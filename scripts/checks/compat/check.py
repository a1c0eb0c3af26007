"""Hold today's Go names and stored files to the release's recordings.

Usage: check.py GAVEL APIDIFF
"""

import json
import math
import os
import re
import shutil
import sys
import tarfile
import tempfile
import textwrap
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from fixture import (
    API,
    CACHED,
    CALIBRATED,
    EARLIER,
    FILES,
    RELEASE,
    ROOT,
    RUNS,
    SCRATCH,
    Cached,
    Scratch,
    run,
)

Faults = Iterator[str]

# Processors differ in the last digits of an fp32 probability, and in more of a rounded one.
FP32 = 1e-5
ROUNDED = 5e-3
# What a report says in words may be said better.
PROSE = re.compile(r"\.(reason|notes)$|\.(findings|cascades)\[\d+\]\.(text|title)$")

# The breaks whose upgrade steps are in CHANGELOG.md.
ANNOUNCED = (
    "- ./model.Info.Guard: removed",
    "- ./model.Output.Rechecked: removed",
    "- ./model.Usage.Rechecked: removed",
    "- ./model/catalog.On: removed",
    "- ./model/catalog.Options.Guard: removed",
)

SERVING = """package program

import (
	"context"
	"net"

	"gavel/model"
	"gavel/serve"
)

func _(ctx context.Context, key string, m model.Model) error {
%s}
"""


def differences(was: Any, now: Any, tolerance: float, path: str = "") -> Faults:
    """Compare JSON values. Today's objects may have more keys."""
    if isinstance(was, dict) and isinstance(now, dict):
        for key in was:
            if key not in now:
                yield f"{path}.{key} is gone"
            elif not PROSE.search(f"{path}.{key}"):
                yield from differences(was[key], now[key], tolerance, f"{path}.{key}")
    elif isinstance(was, list) and isinstance(now, list) and len(was) == len(now):
        for i, item in enumerate(was):
            yield from differences(item, now[i], tolerance, f"{path}[{i}]")
    elif was != now and not (
        isinstance(was, float) and isinstance(now, float) and math.isclose(was, now, abs_tol=tolerance)
    ):
        yield f"{path} was {was!r:.200} and is {now!r:.200}"


def recorded(scratch: Scratch, path: Path) -> str:
    return path.read_text(encoding="utf-8").replace(SCRATCH, str(scratch.folder))


def read_lines(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def go_names(apidiff: Path) -> Faults:
    """The recording holds only the promised packages, and of weights only two names are promised."""
    errors = "- ./weights.ErrRefused:", "- ./weights.ErrOffline:"
    # It reads every dependency's source, and is quicker with fewer collections.
    for line in run([apidiff, "-m", "-incompatible", API, "gavel"], ROOT, os.environ | {"GOGC": "400"}).splitlines():
        if line.startswith(errors) or not line.startswith(("- ./weights.", *ANNOUNCED)):
            yield line


def programs(scratch: Scratch) -> Faults:
    """Compile the release's two examples in a module of their own. As a library, they need no linking."""
    module = scratch.folder / "program"
    module.mkdir()
    decide, serving = ((RELEASE / f"api/{name}.txt").read_text() for name in ("decide", "serve"))
    (module / "decide.go").write_text(decide.replace("package main", "package program"))
    (module / "serve.go").write_text(SERVING % serving)
    shutil.copy(ROOT / "go.sum", module)
    run(["go", "mod", "init", "example.com/program"], module)
    run(["go", "mod", "edit", "-require=gavel@v0.0.0", f"-replace=gavel={ROOT}"], module)
    run(["go", "build", "-mod=mod", "."], module)
    yield from ()


def upgraded(report: Any) -> Any:
    """Take the step of CHANGELOG.md from version 1 of the JSON report, which had a verdict for each temperature."""
    parts = "as_answered", "at_temperature_0.5"
    for workload in report["workloads"]:
        for drift in (result["drift"] for result in workload["results"] if result.get("drift")):
            (drift["verdict"],) = {drift[part].pop("verdict") for part in parts}
            for part in parts:
                drift[part].pop("reason", None)
    return report | {"version": 2}


def report(scratch: Scratch, files: Path, name: str) -> Faults:
    (scratch.folder / name).write_text(recorded(scratch, files / name), encoding="utf-8")
    for form in ("table", "markdown", "csv", "html"):
        scratch.gavel("report", name, f"--format={form}")
    now = json.loads(scratch.gavel("report", name, "--format=json"))
    yield from differences(upgraded(json.loads(recorded(scratch, files / f"{name}.report.json"))), now, 1e-12)


def attempts(lines: list[Any]) -> list[Any]:
    kept = ("target", "repeat", "item", "expected", "outcome", "input_tokens", "probabilities")
    made = [{key: line.get(key) for key in kept} for line in lines if "item" in line and not line.get("warmup")]
    return sorted(made, key=lambda line: (line["target"], line["repeat"], line["item"]))


def resume(scratch: Scratch, files: Path, name: str) -> Faults:
    """Cut a run short in the middle of a line, and have today's build make just the attempts that it lacks."""
    # A run resumes only on its own hardware, and a precision of a drift run only under its own version.
    todays = ("gavel", "hardware") if "drift" in name else ("hardware",)
    fresh = scratch.folder / f"fresh-{files.name}-{name}"
    scratch.gavel(*RUNS[name], "--limit=1", f"--out={fresh}")
    here = read_lines(fresh)[0]
    whole = [json.loads(line) for line in recorded(scratch, files / name).rstrip("\n").split("\n")]
    for header in (line for line in whole if "format" in line):
        for part in (header, *header["targets"]):
            part.update({key: here[key] for key in todays if key in part})
    kept = "".join(json.dumps(line) + "\n" for line in whole[:-4])
    path = scratch.folder / f"unfinished-{name}"
    path.write_text(kept + json.dumps(whole[-4])[:40])
    scratch.gavel(*RUNS[name], f"--out={path}")
    if not path.read_text(encoding="utf-8").startswith(kept):
        yield "the earlier attempts were rewritten"
    yield from differences(attempts(whole), attempts(read_lines(path)), ROUNDED if "drift" in name else FP32)


def calibration(scratch: Scratch, files: Path) -> Faults:
    shutil.copy(files / "calibration.json", scratch.folder)
    now = json.loads(scratch.gavel(*CALIBRATED))["answers"]
    yield from differences(json.loads(recorded(scratch, files / "calibrated.json")), now, FP32)


def cache(scratch: Scratch, cached: Cached) -> Faults:
    """The release knew a checkpoint by its sizes and times, so its entries must be replaced, once."""
    folder = scratch.widen(cached)
    folder.mkdir(parents=True)
    with tarfile.open(FILES / f"cache-{cached.name}.tar.xz") as archive:
        for member in archive:
            entry = archive.extractfile(member)
            assert entry
            (folder / member.name).write_bytes(entry.read())

    def entries() -> set[tuple[Path, int]]:
        return {(path, path.stat().st_ino) for path in folder.parent.rglob("*") if path.is_file()}

    before = entries()
    answers = json.loads(scratch.gavel(*cached.ask("cache")))["answers"]
    rebuilt = entries()
    if not rebuilt or {path for path, _ in before} & {path for path, _ in rebuilt}:
        yield "its entries were not replaced"
    yield from differences(answers, json.loads(scratch.gavel(*cached.ask("cache")))["answers"], 0)
    if entries() != rebuilt:
        yield "a second start rebuilt it again"
    yield from differences(json.loads(scratch.gavel(*cached.ask("off")))["answers"], answers, ROUNDED)


def checks(scratch: Scratch, apidiff: Path) -> Iterator[tuple[str, Callable[[], Faults]]]:
    yield "the promised Go names", partial(go_names, apidiff)
    yield "the programs of docs/library.md compile", partial(programs, scratch)
    for release, files in [*((folder.name, folder) for folder in EARLIER), ("the last release", FILES)]:
        for name in RUNS:
            yield f"{name} of {release} gives the same report", partial(report, scratch, files, name)
            yield f"{name} of {release} resumes", partial(resume, scratch, files, name)
        yield f"a calibration of {release} gives the same answers", partial(calibration, scratch, files)
    for cached in CACHED:
        yield f"the cache of {cached.name} in {cached.precision} is rebuilt", partial(cache, scratch, cached)


def main(binary: str, apidiff: str) -> int:
    failed = False
    with tempfile.TemporaryDirectory() as folder:
        for title, check in checks(Scratch(Path(folder), Path(binary)), Path(apidiff).resolve()):
            try:
                faults = list(check())
            except AssertionError as error:
                faults = [str(error)]
            print("FAILED" if faults else "ok    ", title, flush=True)
            for fault in faults:
                print(textwrap.indent(fault, " " * 9))
            failed |= bool(faults)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 3 else __doc__)
