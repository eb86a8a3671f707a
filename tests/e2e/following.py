"""Follows a way out to the letter.

A case is a configuration, perhaps an edit of it, and what a user does with the words of one way.
Every version that the user would apply must pass `terraform validate` and run into nothing, and
the last must be clean.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import GIT, Root, run

Way = dict[str, Any]


def header(address: str) -> str:
    first, name = address.split(".")
    return f'module "{name}" {{\n' if first == "module" else f'resource "{first}" "{name}" {{\n'


def block(text: str, address: str) -> str:
    start = text.index(header(address))
    return text[start : text.index("\n}\n", start) + 3]


def add(text: str, address: str, hcl: str, inside: str = "") -> str:
    old = block(text, address)
    opening = f"  {inside} {{\n" if inside else header(address)
    assert opening in old
    return text.replace(old, old.replace(opening, f"{opening}{hcl}\n".replace("\n}", "\n }"), 1))


def drop(text: str, address: str, argument: str) -> str:
    old = block(text, address)
    new, count = re.subn(rf"^ +{argument} +=.*\n", "", old, count=1, flags=re.MULTILINE)
    assert count == 1
    return text.replace(old, new)


def swap(text: str, old: str, new: str) -> str:
    assert old in text
    return text.replace(old, new)


def paste(text: str, way: Way) -> str:
    """Puts each part of a snippet where its comment says, or else in the block that is named."""
    for part in filter(None, re.split(r"^(?=# )", way["snippet"], flags=re.MULTILINE)):
        comment, hcl = part.split("\n", 1) if part.startswith("# ") else ("", part)
        if hcl.startswith(("resource ", "moved ")):
            text += hcl + "\n"
            continue
        words = comment or " ".join([*way["steps"], way["title"]])
        named = re.search(r"\b(?:aws_\w+|module)\.\w+", words)
        assert named, words
        if replaced := re.search(r"in place of (?:its )?`(\w+)`", words):
            text = drop(text, named[0], replaced[1])
        nested = re.match(r"# In `(\w+)` of", comment)
        text = add(text, named[0], hcl.strip(), nested[1] if nested else "")
    return text


def pasted(_before: str, text: str, way: Way) -> list[str]:
    return [paste(text, way)]


@dataclass(frozen=True)
class Case:
    name: str
    rule: str
    kind: str
    before: str
    # Gives the versions to apply, from the applied text, the text that was checked and the way.
    follow: Callable[[str, str, Way], list[str]] = pasted
    # What is changed, where the finding is one that an edit runs into.
    edit: tuple[str, str] | None = None
    # What `follow` takes from the way's sentences.
    says: str = ""
    module: str = ""
    flags: tuple[str, ...] = ()


def check(tfsnag: Path, directory: Path, case: Case, *more: str) -> list[Any]:
    arguments = ["check", "--format", "json", "--extend-select", case.rule, *case.flags, *more]
    report = json.loads(run(tfsnag, *arguments, cwd=directory, codes=(0, 1)).stdout)
    assert report["gaps"] == []
    return list(report["findings"])


def commit(directory: Path) -> None:
    run("git", "add", "--all", cwd=directory)
    run(*GIT, "commit", "--allow-empty", "--message", "applied", cwd=directory)


def files(case: Case, text: str) -> dict[str, str]:
    return {"main.tf": text, "m/main.tf": case.module} if case.module else {"main.tf": text}


def followed(tfsnag: Path, directory: Path, case: Case) -> list[str]:
    """Commits the case as applied, and gives the versions that its way leads through."""
    run("git", "init", cwd=directory)
    Root(directory).write(files(case, case.before))
    commit(directory)
    text = swap(case.before, *case.edit) if case.edit else case.before
    Root(directory).write(files(case, text))
    found = check(tfsnag, directory, case, "--base", "HEAD")
    found = [it for it in found if it["rule"] == case.rule and it["triggered"] == bool(case.edit)]
    ways = [way for finding in found for way in finding["ways"] if way["kind"] == case.kind]
    assert ways, found
    assert case.says in " ".join([ways[0]["title"], *ways[0]["steps"]])
    return case.follow(case.before, text, ways[0])


def assert_leads_out(tfsnag: Path, directory: Path, case: Case) -> None:
    versions = followed(tfsnag, directory, case)
    known = {it["fingerprint"] for it in check(tfsnag, directory, case)}
    for version in versions:
        Root(directory).write(files(case, version))
        found = check(tfsnag, directory, case, "--base", "HEAD")
        assert [it for it in found if it["triggered"] and it["severity"] != "note"] == [], version
        commit(directory)
    for finding in check(tfsnag, directory, case):
        is_cured = finding["rule"] == case.rule and not case.edit
        # A subnet that a service is in keeps its note, whatever is done.
        assert not is_cured or finding["rule"] == "subnet-in-use", f"{finding}\n{versions[-1]}"
        is_new = finding["fingerprint"] not in known
        assert finding["severity"] == "note" or not (is_new or is_cured), finding


def assert_all_validate(tfsnag: Path, root: Root, scratch: Path, cases: list[Case]) -> None:
    """Each version is a module of `root`, so that the provider starts once."""
    calls = ""
    for case in cases:
        (scratch / case.name).mkdir()
        for step, version in enumerate(followed(tfsnag, scratch / case.name, case)):
            name = f"{case.name}_{step}"
            root.write({f"{name}/{path}": text for path, text in files(case, version).items()})
            calls += f'module "{name}" {{ source = "./{name}" }}\n'
    root.write({"main.tf": calls})
    root.init()
    root.run("validate")
