"""Follows each kind of way out to the letter.

A case is a configuration, perhaps an edit of it, and what a user does with the words of one way.
Every version that the user would apply must pass `terraform validate` and run into nothing, and
the last must be clean. `test_remedies.py` shows the order of the steps with real applies.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from harness import REPOSITORY, Root, run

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
        if hcl.startswith("resource "):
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


ROLE = """
resource "aws_iam_role" "r" {
  assume_role_policy = "{}"
}
resource "aws_iam_role_policy_attachment" "g" {
  role       = aws_iam_role.r.name
  policy_arn = "arn:aws:iam::aws:policy/AmazonEKSClusterPolicy"
}
"""
CLUSTER = """
resource "aws_eks_cluster" "c" {
  name     = "c"
  role_arn = aws_iam_role.r.arn
  vpc_config {
    subnet_ids = ["subnet-1"]
  }
}
"""
CALL = """
module "m" {
  source = "./m"
  role   = aws_iam_role.r.arn
}
"""
CALLED = 'variable "role" {}\n' + CLUSTER.replace("aws_iam_role.r.arn", "var.role")
GROUP = """
resource "aws_security_group" "g" {
  name        = "g"
  description = "old"
}
resource "aws_lb" "l" {
  subnets         = ["subnet-1", "subnet-2"]
  security_groups = [aws_security_group.g.id]
}
"""
CREATE_FIRST = "lifecycle {\n  create_before_destroy = true\n}"
SUBNETS = """
resource "aws_subnet" "s" {
  count      = 3
  vpc_id     = "vpc-1"
  cidr_block = "10.0.${count.index}.0/24"
}
resource "aws_lb" "l" {
  subnets = aws_subnet.s[*].id
}
"""
SHRINK = ("count      = 3", "count      = 2")
GATEWAY = """
resource "aws_vpc" "v" {
  cidr_block = "10.0.0.0/16"
}
resource "aws_subnet" "s" {
  vpc_id     = aws_vpc.v.id
  cidr_block = "10.0.0.0/24"
}
resource "aws_internet_gateway" "i" {
  vpc_id = aws_vpc.v.id
}
resource "aws_nat_gateway" "n" {
  subnet_id     = aws_subnet.s.id
  allocation_id = "eipalloc-1"
}
"""
EMR = """
resource "aws_emr_cluster" "c" {
  name          = "c"
  release_label = "emr-7.1.0"
  service_role  = "EMR"
  ec2_attributes {
    instance_profile = "EMR"
    subnet_id        = aws_subnet.s.id
  }
}
"""
DATABASE = """
resource "aws_db_instance" "d" {
  count               = 2
  instance_class      = "db.t4g.micro"
  deletion_protection = true
}
"""
BY_NAME = """
resource "aws_security_group" "g" {
  name = "g"
}
resource "aws_instance" "i" {
  ami             = "ami-1"
  instance_type   = "t3.micro"
  security_groups = ["g"]
}
"""


def fixture(name: str) -> str:
    text = (REPOSITORY / "fixtures/advice" / name / "main.tf").read_text()
    return re.sub(r'provider "aws" \{.*?\}\n', "", text, flags=re.DOTALL)


def with_a_twin(address: str, holder: str) -> Callable[[str, str, Way], list[str]]:
    def follow(before: str, after: str, _: Way) -> list[str]:
        type_name = address.partition(".")[0]
        twin = block(after, address).replace(header(address), header(f"{type_name}.new"))
        twin = re.sub(r'(name += ")', r"\1new-", twin)
        moved = swap(block(before, holder), address, f"{type_name}.new")
        first = before.replace(block(before, holder), moved) + twin
        return [first, first.replace(block(before, address), "")]

    return follow


def taken_out(before: str, _after: str, _: Way) -> list[str]:
    first = swap(before, "aws_subnet.s[*].id", "slice(aws_subnet.s[*].id, 0, 2)")
    return [first, swap(first, *SHRINK)]


def undone_and_redone(before: str, _after: str, way: Way) -> list[str]:
    first = paste(before, way)
    return [first, swap(first, *SHRINK)]


def protection_off(before: str, after: str, way: Way) -> list[str]:
    first = paste(before, way)
    return [first, swap(first, "count               = 2", "count = 1")]


POLICY = "missing-policy-dependency"
DESCRIPTION = ('"old"', '"new"')
LAUNCH = "aws_launch_configuration.pool"
CASES = [
    Case("grant", POLICY, "depends-on", ROLE + CLUSTER),
    Case("call", POLICY, "relay", ROLE + CALL, module=CALLED),
    Case(
        "calls",
        POLICY,
        "relay",
        ROLE
        + add(
            CALL.replace("aws_iam_role.r.arn", "each.value"),
            "module.m",
            "  for_each = { a = aws_iam_role.r.arn }",
        ),
        module=CALLED,
    ),
    Case(
        "cycle",
        POLICY,
        "untangle",
        add(ROLE, "aws_iam_role_policy_attachment.g", "  depends_on = [aws_eks_cluster.c]")
        + CLUSTER,
        lambda *_: [
            ROLE
            + add(CLUSTER, "aws_eks_cluster.c", "depends_on = [aws_iam_role_policy_attachment.g]")
        ],
        says="Move what refers to aws_eks_cluster.c out of",
    ),
    Case(
        "function",
        POLICY,
        "outlast-interfaces",
        drop(fixture("function-in-a-vpc"), "aws_lambda_function.job", "depends_on"),
    ),
    Case(
        "name",
        "hidden-network-dependency",
        "refer",
        BY_NAME,
        lambda text, *_: [swap(text, '["g"]', "[aws_security_group.g.name]")],
        says="In `security_groups` of aws_instance.i, refer to the name of aws_security_group.g",
    ),
    Case(
        "ignored",
        "subnet-in-use",
        "follow-changes",
        fixture("network-balancer"),
        lambda text, *_: [swap(text, "[subnet_mapping]", "[]")],
        says="Take `subnet_mapping` out of the `ignore_changes` of aws_lb.edge",
    ),
    Case("later", "security-group-replacement", "create-first", GROUP),
    Case(
        "clash",
        "security-group-replacement",
        "use-prefix",
        add(GROUP, "aws_security_group.g", CREATE_FIRST),
    ),
    Case("pinned", "in-use-replacement", "keep", fixture("subnet-group-of-a-database")),
    Case("snapshot", "missing-final-snapshot", "set-argument", DATABASE),
    Case("emr", "emr-default-security-groups", "own-groups", GATEWAY + EMR),
    Case("group", "security-group-in-use", "create-first", GROUP, edit=DESCRIPTION),
    Case("rebuilt", "security-group-in-use", "replace-holder", GROUP, edit=DESCRIPTION),
    Case(
        "twin",
        "security-group-in-use",
        "two-applies",
        GROUP,
        with_a_twin("aws_security_group.g", "aws_lb.l"),
        DESCRIPTION,
        says="in a block of its own, with another name. Name the new one in `security_groups`",
    ),
    Case(
        "launch",
        "in-use-replacement",
        "create-first",
        fixture("launch-configuration"),
        edit=("t3.small", "t3.large"),
    ),
    Case(
        "launch_twin",
        "in-use-replacement",
        "two-applies",
        fixture("launch-configuration"),
        with_a_twin(LAUNCH, "aws_autoscaling_group.pool"),
        ("t3.small", "t3.large"),
        says="Name the new one in `launch_configuration`",
    ),
    Case(
        "shrunk",
        "subnet-in-use",
        "two-applies",
        SUBNETS,
        taken_out,
        SHRINK,
        says="Take it out of `subnets` of aws_lb.l. Apply.",
    ),
    Case("stored", "subnet-in-use", "store-create-first", SUBNETS, undone_and_redone, SHRINK),
    Case("listed", "subnet-in-use", "replace-holder", SUBNETS, undone_and_redone, SHRINK),
    Case(
        "protected",
        "deletion-protected",
        "set-argument",
        add(DATABASE, "aws_db_instance.d", "  skip_final_snapshot = true"),
        protection_off,
        ("count               = 2", "count = 1"),
        says="This loses the data",
    ),
    Case(
        "gateway",
        "missing-gateway-dependency",
        "delete-too",
        GATEWAY,
        lambda _, text, __: [text.replace(block(text, "aws_nat_gateway.n"), "")],
        (block(GATEWAY, "aws_internet_gateway.i"), ""),
        says="Delete aws_nat_gateway.n in this apply too",
    ),
    Case(
        "together",
        "security-group-in-use",
        "delete-first",
        BY_NAME,
        lambda text, *_: [text.replace(block(text, "aws_instance.i"), ""), "locals {}\n"],
        (BY_NAME, "locals {}\n"),
        says="Delete aws_instance.i in an apply of its own",
    ),
    Case(
        "unapplied",
        "missing-final-snapshot",
        "apply-first",
        drop(DATABASE, "aws_db_instance.d", "deletion_protection"),
        lambda _, text, __: [swap(text, "count = 1", "count = 2"), text],
        ("count               = 2", "count = 1\n  skip_final_snapshot = true"),
        says="Apply that on its own first",
    ),
    Case(
        "inherited",
        "create-first-detaches-policy",
        "replace-delete-first",
        add(
            ROLE,
            "aws_iam_role_policy_attachment.g",
            "lifecycle {\n  create_before_destroy = true\n"
            "  replace_triggered_by = [terraform_data.t]\n}",
        )
        + 'resource "terraform_data" "t" {\n  triggers_replace = "old"\n}\n',
        lambda _, text, __: [swap(text, "  create_before_destroy = true\n", "")],
        DESCRIPTION,
        says="Remove its `create_before_destroy`",
    ),
]


def check(tfsnag: Path, directory: Path, rule: str, *more: str) -> list[Any]:
    arguments = ["check", "--format", "json", "--extend-select", rule, *more]
    report = json.loads(run(tfsnag, *arguments, cwd=directory, codes=(0, 1)).stdout)
    assert report["gaps"] == []
    return list(report["findings"])


def commit(directory: Path) -> None:
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    run("git", "add", "--all", cwd=directory)
    run("git", *identity, "commit", "--allow-empty", "--message", "applied", cwd=directory)


def files(case: Case, text: str) -> dict[str, str]:
    return {"main.tf": text, "m/main.tf": case.module} if case.module else {"main.tf": text}


def followed(tfsnag: Path, directory: Path, case: Case) -> list[str]:
    """Commits the case as applied, and gives the versions that its way leads through."""
    run("git", "init", cwd=directory)
    Root(directory).write(files(case, case.before))
    commit(directory)
    text = swap(case.before, *case.edit) if case.edit else case.before
    Root(directory).write(files(case, text))
    found = check(tfsnag, directory, case.rule, "--base", "HEAD")
    found = [it for it in found if it["rule"] == case.rule and it["triggered"] == bool(case.edit)]
    ways = [way for finding in found for way in finding["ways"] if way["kind"] == case.kind]
    assert ways, found
    assert case.says in " ".join([ways[0]["title"], *ways[0]["steps"]])
    return case.follow(case.before, text, ways[0])


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_no_step_runs_into_anything_and_the_result_is_clean(
    tfsnag: Path, tmp_path: Path, case: Case
) -> None:
    versions = followed(tfsnag, tmp_path, case)
    known = {it["fingerprint"] for it in check(tfsnag, tmp_path, case.rule)}
    for version in versions:
        Root(tmp_path).write(files(case, version))
        found = check(tfsnag, tmp_path, case.rule, "--base", "HEAD")
        assert [it for it in found if it["triggered"] and it["severity"] != "note"] == [], version
        commit(tmp_path)
    for finding in check(tfsnag, tmp_path, case.rule):
        is_cured = finding["rule"] == case.rule and not case.edit
        # A subnet that a service is in keeps its note, whatever is done.
        if is_cured and finding["rule"] != "subnet-in-use":
            pytest.fail(f"{finding}\n{versions[-1]}")
        is_new = finding["fingerprint"] not in known
        assert finding["severity"] == "note" or not (is_new or is_cured), finding


def test_every_version_validates(
    tfsnag: Path, aws_root: Callable[[], Root], tmp_path_factory: pytest.TempPathFactory
) -> None:
    root, calls = aws_root(), ""
    for case in CASES:
        for step, version in enumerate(followed(tfsnag, tmp_path_factory.mktemp("way"), case)):
            name = f"{case.name}_{step}"
            root.write({f"{name}/{path}": text for path, text in files(case, version).items()})
            calls += f'module "{name}" {{ source = "./{name}" }}\n'
    root.write({"main.tf": calls})
    root.run("get")
    root.run("validate")
