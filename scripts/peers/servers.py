"""Starts and stops the servers under test, on loopback."""

import http.client
import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import exports
import psutil

HERE = Path(__file__).resolve().parent
CELLS = HERE.parents[1] / "bench/workload/data/cells"
START_SECONDS = 900
# Of one core, in the half second after a reply.
MOST_IDLE_USE = 0.1


def environment() -> dict[str, str]:
    """Return the environment without the settings that would move any server off its defaults."""
    tuning = ("GAVEL_", "LAYA_", "OPENBLAS_", "OMP_", "GOMP_", "MKL_", "ONEDNN_", "DNNL_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(tuning)}
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    return kept | exports.OFFLINE | {"GAVEL_WORK": str(exports.work_folder()), "PATH": path, "VIRTUAL_ENV": sys.prefix}


@dataclass(frozen=True)
class Recipe:
    """How to start a server. {port} in the command is replaced."""

    name: str
    command: list[str]
    ready: str = "/health"
    model: str = "jev-latest"
    variables: dict[str, str] = field(default_factory=dict)

    @property
    def is_gavel(self) -> bool:
        return self.ready == "/readyz"


def gavel(name: str, binary: Path, checkpoint: Path, *flags: str) -> Recipe:
    return Recipe(name, [str(binary), "serve", str(checkpoint), "--addr", "127.0.0.1:{port}", *flags], "/readyz")


def laya_peer(name: str, checkpoint: Path) -> Recipe:
    if name in exports.RUNTIMES:
        script = str(HERE / "laya_runtime.py")
        return Recipe(name, [sys.executable, script, str(checkpoint), "--runtime", name, "--port", "{port}"])
    # Naming the model keeps upstream from routing by language to a second copy of it.
    variables = {"LAYA_DEVICE": "cpu"} | ({"LAYA_CPU_AMP": "bf16"} if name == "laya-serve-bf16" else {})
    return Recipe(name, [str(HERE / "laya_serve.sh"), str(checkpoint), "{port}"], model="english", variables=variables)


def kev_peer(dtype: str, checkpoint: Path) -> Recipe:
    command = [sys.executable, str(HERE / "kev_serve.py"), str(checkpoint), "--dtype", dtype, "--port", "{port}"]
    return Recipe(f"transformers-{dtype}", command)


def oracle_peer(checkpoint: Path) -> Recipe:
    packages = exports.work_folder() / "families-site"
    if not packages.is_dir():
        raise SystemExit(f"{packages} is missing; scripts/oracles/README.md says how to install it")
    command = [sys.executable, str(HERE / "transformers_serve.py"), str(checkpoint), "--port", "{port}"]
    return Recipe("transformers-fp32", command, variables={"PYTHONPATH": str(packages)})


def free_port(wanted: int) -> int:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", wanted))
        except OSError as error:
            raise SystemExit(
                f"port {wanted}, on which this run began, is taken; free it or use another --out"
            ) from error
        return int(probe.getsockname()[1])


class Server:
    def __init__(self, recipe: Recipe, logs: Path, port: int = 0) -> None:
        self.recipe, self.port, self.log = recipe, free_port(port), logs / f"{recipe.name}.log"
        command = [part.replace("{port}", str(self.port)) for part in recipe.command]
        logs.mkdir(parents=True, exist_ok=True)
        self.began = time.perf_counter()
        with self.log.open("w") as log:
            variables = environment() | recipe.variables
            self.process = psutil.Popen(command, env=variables, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        if self.process.poll() is None:
            self.process.terminate()
            try:
                self.process.wait(30)
            except psutil.TimeoutExpired:
                self.process.kill()
                self.process.wait()

    def target(self, name: str = "") -> str:
        """Return the server as gavel bench names it."""
        return f"{name or self.recipe.name}=http://127.0.0.1:{self.port},model={self.recipe.model}"

    def send(self, path: str, body: object = None) -> int:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=START_SECONDS)
        try:
            method, data = ("GET", None) if body is None else ("POST", json.dumps(body))
            connection.request(method, path, data, {"Content-Type": "application/json"})
            reply = connection.getresponse()
            reply.read()
            return reply.status
        finally:
            connection.close()

    def wait_until_ready(self) -> None:
        """Send nothing before the port is this process's own."""
        listening = False
        while self.process.poll() is None and time.perf_counter() - self.began < START_SECONDS:
            try:
                listening = listening or any(
                    c.status == psutil.CONN_LISTEN and c.laddr.port == self.port for c in self.process.net_connections()
                )
                if listening and self.send(self.recipe.ready) == http.client.OK:
                    return
            except (OSError, psutil.Error):
                pass  # It has ended, which the next poll shows.
            time.sleep(0.02 if self.recipe.is_gavel else 0.2)
        raise SystemExit(f"{self.recipe.name} did not start; see {self.log}")

    def answer(self) -> None:
        body = json.loads((CELLS / "short.json").read_text(encoding="utf-8")) | {"model": self.recipe.model}
        if (status := self.send("/v1/systemone", body)) != http.client.OK:
            raise SystemExit(f"{self.recipe.name} answered with status {status}; see {self.log}")

    def idle_use(self) -> float:
        """Return the share of a core that the server takes just after a reply."""
        self.answer()
        before, began = sum(self.process.cpu_times()[:2]), time.perf_counter()
        time.sleep(0.5)
        return float(sum(self.process.cpu_times()[:2]) - before) / (time.perf_counter() - began)

    def resident(self) -> int:
        return int(self.process.memory_info().rss)

    def peak_resident(self) -> int:
        status = Path(f"/proc/{self.process.pid}/status")
        if not status.exists():
            raise SystemExit("a process's peak memory is read from /proc; run this section on Linux")
        return 1024 * int(status.read_text().partition("VmHWM:")[2].split()[0])


@contextmanager
def running(recipes: list[Recipe], logs: Path) -> Iterator[tuple[list[Server], dict[str, float]]]:
    """Yield the servers, and what each takes when idle. gavel starts alone, since its first start measures."""
    with ExitStack() as stack:
        servers = {}
        for recipe in sorted(recipes, key=lambda recipe: not recipe.is_gavel):
            print(f"starting {recipe.name}", file=sys.stderr)
            servers[recipe.name] = stack.enter_context(Server(recipe, logs))
            if recipe.is_gavel:
                servers[recipe.name].wait_until_ready()
        for server in servers.values():
            server.wait_until_ready()
        # A second chance, because a server may tidy up once after its first answer.
        idle = {name: server.idle_use() for name, server in servers.items()}
        idle |= {name: servers[name].idle_use() for name, use in idle.items() if use > MOST_IDLE_USE}
        for name, use in idle.items():
            if use > MOST_IDLE_USE and len(servers) > 1:
                raise SystemExit(f"{name} takes {use:.0%} of a core when idle, which would slow the others; fix that")
        yield [servers[recipe.name] for recipe in recipes], idle
