"""A fix is safe for every root that reads its file, from whatever scope it is made."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path

import pytest

from harness import Root, run
from repositories import Repository, generate

SEEDS = range(12)
VALIDATED_SEEDS = range(3)

# The working directory, the arguments, and the roots whose findings that covers.
SCOPES = {
    "top": (".", [], ["dev", "prod"]),
    "inside": ("dev", [], ["dev"]),
    "named": (".", ["prod", "--no-recursive"], ["prod"]),
    "hook": (".", ["--touched", "dev/main.tf"], ["dev"]),
    "unsafe": ("prod", ["--unsafe-fixes"], ["prod"]),
}


def problems(tfsnag: Path, repository: Repository) -> set[tuple[str, ...]]:
    """Every finding and gap of every root, the excluded one too."""
    arguments = ["check", "--select", "all", "--format", "json", *repository.roots]
    done = run(tfsnag, *arguments, cwd=repository.path / "repo", codes=(0, 1))
    report = json.loads(done.stdout)
    gaps: set[tuple[str, ...]] = {(it["kind"], it["message"]) for it in report["gaps"]}
    return gaps | {
        (finding["rule"], subject["root"], subject["address"])
        for finding in report["findings"]
        for subject in finding["resources"]
    }


def fix(tfsnag: Path, repository: Repository, scope: str) -> str:
    directory, arguments, _ = SCOPES[scope]
    top = repository.path / "repo"
    if scope == "hook":
        run("git", "init", "--quiet", "--template=", cwd=top)
    done = run(tfsnag, "check", "--fix", *arguments, cwd=top / directory, codes=(0, 1))
    shutil.rmtree(top / ".git")
    (top / ".git").mkdir()
    return done.stderr


@pytest.mark.parametrize("seed", SEEDS)
def test_a_fix_harms_no_root_and_names_its_file(tfsnag: Path, tmp_path: Path, seed: int) -> None:
    before = problems(tfsnag, generate(tmp_path / "before", seed))
    for scope, (_, _, roots) in SCOPES.items():
        repository = generate(tmp_path / scope, seed)
        texts = repository.texts()
        said = fix(tfsnag, repository, scope)
        edited = {name for name, text in repository.texts().items() if text != texts[name]}

        allowed = {file for root in roots for file in repository.wanted[root]}
        allowed -= repository.forbidden
        assert allowed - repository.unsafe <= edited <= allowed, (scope, said)
        assert scope == "unsafe" or not edited & repository.unsafe, (scope, said)
        assert problems(tfsnag, repository) <= before, (scope, said)
        for name in edited:
            assert name.removeprefix("repo/") in said, (scope, said)


def test_the_seeds_cover_each_kind_of_file(tmp_path: Path) -> None:
    repositories = [generate(tmp_path / str(seed), seed) for seed in SEEDS]
    assert len({file for it in repositories for file in it.forbidden}) == 4
    assert len({file for it in repositories for file in it.unsafe - it.forbidden}) == 2
    fixable = (it.wanted["dev"] - it.forbidden - it.unsafe for it in repositories)
    assert len({file for files in fixable for file in files}) == 3


def test_every_root_still_validates(tfsnag: Path, aws_root: Callable[[], Root]) -> None:
    caller = aws_root()
    calls = []
    for seed in VALIDATED_SEEDS:
        for scope in SCOPES:
            repository = generate(caller.path / f"{scope}{seed}", seed)
            fix(tfsnag, repository, scope)
            for root in repository.roots:
                source = f"./{scope}{seed}/repo/{root}"
                calls.append(f'module "{scope}{seed}_{root}" {{\n  source = "{source}"\n}}\n')
    caller.write({"main.tf": "".join(calls)})
    caller.init()
    result = json.loads(caller.run("validate", "-json", codes=(0, 1)))
    assert [it for it in result["diagnostics"] if it["severity"] == "error"] == []
    assert caller.run("fmt", "-check", "-recursive") == ""
