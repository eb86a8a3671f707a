"""Drives the real programs. It knows nothing of what any one test expects."""

import json
import re
import shutil
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from os import environ
from pathlib import Path
from typing import Any

import boto3

REPOSITORY = Path(__file__).resolve().parents[2]
REGION = "us-east-1"

# Long enough for a loaded machine, and short enough that a hang fails the test.
TIMEOUT_SECONDS = 600

# Commits whatever identity the machine has or lacks.
GIT = ("git", "-c", "user.name=Test", "-c", "user.email=test@example.com")

AWS_PROVIDER = """\
provider "aws" {
  max_retries = 1
}
"""


def run(
    *command: str | Path,
    cwd: Path,
    env: Mapping[str, str] | None = None,
    stdin: str = "",
    codes: tuple[int, ...] = (0,),
) -> subprocess.CompletedProcess[str]:
    """Runs a program with `env` added to the environment, and requires one of `codes`."""
    done = subprocess.run(
        command,
        cwd=cwd,
        env={**environ, **(env or {})},
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        timeout=TIMEOUT_SECONDS,
        check=False,
    )
    assert done.returncode in codes, (
        f"{' '.join(map(str, command))} exited {done.returncode} in {cwd}\n"
        f"{done.stdout[-4000:]}\n{done.stderr[-4000:]}"
    )
    return done


def program(name: str) -> Path:
    path = shutil.which(name)
    assert path, f"{name} is not on PATH; tests/e2e/run installs it"
    return Path(path)


@dataclass
class Root:
    """A root module, and the program (`terraform` or `tofu`) that works on it."""

    path: Path
    env: Mapping[str, str] = field(default_factory=dict)
    tool: str = "terraform"

    def write(self, files: Mapping[str, str]) -> None:
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text, encoding="utf-8")

    def run(self, *arguments: str, stdin: str = "", codes: tuple[int, ...] = (0,)) -> str:
        return run(
            self.tool, *arguments, cwd=self.path, env=self.env, stdin=stdin, codes=codes
        ).stdout

    def init(self) -> None:
        self.run("init")
        # With a checksum in the lock file, every command would hash a binary of over a gigabyte.
        lock = self.path / ".terraform.lock.hcl"
        lock.write_text(re.sub(r"hashes = \[.*?\]", "", lock.read_text(), flags=re.DOTALL))

    def plan(self, *arguments: str) -> Any:
        """Writes plan.bin, plan.json and state.json, and returns the plan."""
        self.run("plan", "-out=plan.bin", *arguments)
        shutil.copy(self.path / "terraform.tfstate", self.path / "state.json")
        text = self.run("show", "-json", "plan.bin")
        self.write({"plan.json": text})
        return json.loads(text)


@dataclass
class Moto:
    """A running mock of AWS."""

    url: str

    @property
    def env(self) -> dict[str, str]:
        """What points Terraform and tfsnag at this server."""
        return {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_REGION": REGION,
            "AWS_ACCESS_KEY_ID": "testing",
            "AWS_SECRET_ACCESS_KEY": "testing",
        }

    def client(self, service: str) -> Any:
        return boto3.client(
            service,
            endpoint_url=self.url,
            region_name=REGION,
            aws_access_key_id="testing",
            aws_secret_access_key="testing",
        )

    def control(self, action: str, body: str = "") -> None:
        """Calls moto's own API."""
        request = urllib.request.Request(
            f"{self.url}/moto-api/{action}", body.encode(), {"Content-Type": "text/plain"}
        )
        urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS).close()


@contextmanager
def serve_moto(log: Path, env: Mapping[str, str] | None = None) -> Iterator[Moto]:
    """Runs moto on a loopback port that the system picks."""
    with log.open("w") as output:
        server = subprocess.Popen(
            [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", "0"],
            env={**environ, **(env or {})},
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    try:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not (found := re.search(r"Running on (http://127\.0\.0\.1:\d+)\s", log.read_text())):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield Moto(found[1])
    finally:
        server.kill()
        server.wait()
