"""Record a release's Go names, commands and stored files into release/. README.md says when.

Usage: record.py COMMIT APIDIFF
"""

import csv
import io
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from fixture import (
    API,
    CACHED,
    CALIBRATED,
    EXACT,
    FILES,
    MODEL,
    RELEASE,
    ROOT,
    RUNS,
    SCRATCH,
    Scratch,
    run,
)

PACKAGES = ["model", "model/catalog", "serve", "calibrate", "weights"]
COMMANDS_TEST = "cmd/gavel/compat_test.go"


def record_api(tree: Path, apidiff: Path) -> None:
    """Hide all but the promised packages from the pattern gavel/..., which apidiff loads."""
    folders = [folder for parent in [".", *PACKAGES] for folder in sorted((tree / parent).iterdir()) if folder.is_dir()]
    hidden = [name for folder in folders if (name := str(folder.relative_to(tree))) not in PACKAGES]
    run(["go", "mod", "edit", *(f"-ignore=./{name}" for name in hidden)], tree)
    run([apidiff, "-m", "-w", API, "gavel"], tree)
    programs = re.findall(r"^```go\n(.*?)^```", (tree / "docs/library.md").read_text(), re.DOTALL | re.MULTILINE)
    for name, program in zip(["decide", "serve"], programs, strict=True):
        (RELEASE / f"api/{name}.txt").write_text(program)


def record_commands(tree: Path) -> None:
    shutil.copy(ROOT / COMMANDS_TEST, tree / COMMANDS_TEST)
    run(["go", "test", "./cmd/gavel", "-run=TestCompat", f"-record-commands={RELEASE / 'commands.txt'}"], tree)


def keep(scratch: Scratch, name: str, text: str) -> None:
    (FILES / name).write_text(text.replace(str(scratch.folder), SCRATCH), encoding="utf-8")


def record_runs(scratch: Scratch) -> None:
    for name, command in RUNS.items():
        scratch.gavel(*command, f"--out={name}")
        keep(scratch, name, (scratch.folder / name).read_text(encoding="utf-8"))
        report = json.loads(scratch.gavel("report", name, "--format=json"))
        keep(scratch, f"{name}.report.json", json.dumps(report, separators=(",", ":")) + "\n")


def record_calibration(scratch: Scratch) -> None:
    """Label three examples in four as the model does, since seeded weights cannot be fitted to true labels."""
    request = json.loads((scratch.folder / "request.json").read_text(encoding="utf-8"))
    labels = list(request["questions"]["team"]["criteria"])
    with (scratch.folder / "fit.csv").open("w", encoding="utf-8") as file:
        rows = csv.writer(file)
        rows.writerow(["text", "label"])
        for i in range(60):
            request["state"] = f"Order {i * 37} is {i} days late."
            (scratch.folder / "one.json").write_text(json.dumps(request))
            answer = json.loads(scratch.gavel("ask", MODEL, "one.json", "--json", *EXACT))["answers"]["team"]["choice"]
            rows.writerow([request["state"], answer if i % 4 else labels[labels.index(answer) - 1]])
    scratch.gavel("calibrate", MODEL, "fit.csv", "--question=question.json", *EXACT)
    keep(scratch, "calibration.json", (scratch.folder / "calibration.json").read_text())
    keep(scratch, "calibrated.json", json.dumps(json.loads(scratch.gavel(*CALIBRATED))["answers"], indent=1) + "\n")


def record_caches(scratch: Scratch) -> None:
    for cached in CACHED:
        folder = scratch.widen(cached)
        scratch.gavel(*cached.ask("cache"))
        with tarfile.open(FILES / f"cache-{cached.name}.tar.xz", "w:xz") as archive:
            for entry in sorted(folder.iterdir()):
                member = tarfile.TarInfo(entry.name)
                member.size = entry.stat().st_size
                archive.addfile(member, io.BytesIO(entry.read_bytes()))


def record_device_check(scratch: Scratch) -> None:
    flags = ["--device=cpu", "--shapes=laya-small", "--precisions=fp32,bf16", "--repeats=2"]
    scratch.gavel("doctor", "--measure", *flags, f"--out={FILES / 'check-device.json'}")


def main(commit: str, apidiff: str) -> None:
    os.environ["GOEXPERIMENT"] = "simd"
    shutil.rmtree(RELEASE, ignore_errors=True)
    FILES.mkdir(parents=True)
    (RELEASE / "api").mkdir()
    with tempfile.TemporaryDirectory() as source, tempfile.TemporaryDirectory() as work:
        tree = Path(source)
        archive = subprocess.run(["git", "archive", commit], cwd=ROOT, stdout=subprocess.PIPE, check=True)
        subprocess.run(["tar", "-x"], cwd=tree, input=archive.stdout, check=True)
        run(["go", "build", f"-ldflags=-X main.version={commit}", "-o", "gavel", "./cmd/gavel"], tree)
        scratch = Scratch(Path(work), tree / "gavel")
        record_runs(scratch)
        record_calibration(scratch)
        record_caches(scratch)
        record_commands(tree)
        record_device_check(scratch)
        record_api(tree, Path(apidiff).resolve())


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
