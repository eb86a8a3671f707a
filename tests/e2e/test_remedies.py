"""Follows each remedy for a subnet that goes while it is in use, with Terraform against moto.

Moto deletes a subnet that is in use, so the hang itself cannot be seen. The order of the steps
can. Every case is a module of one root, because each command takes seconds to load the provider.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pytest

from graphs import Order, broken_orders, planned_steps, step_order
from harness import Moto, Root, run

HOLDERS = {
    "aws_elb": """
  internal = true
  subnets  = local.held

  listener {
    instance_port     = 80
    instance_protocol = "http"
    lb_port           = 80
    lb_protocol       = "http"
  }

  health_check {
    target              = "TCP:80"
    interval            = 30
    timeout             = 5
    healthy_threshold   = 2
    unhealthy_threshold = 2
  }
""",
    "aws_autoscaling_group": """
  min_size                  = 1
  max_size                  = 1
  vpc_zone_identifier       = local.held
  force_delete              = true
  wait_for_capacity_timeout = "0"

  launch_template {
    id = aws_launch_template.app.id
  }
""",
}

LAUNCH_TEMPLATE = """
resource "aws_launch_template" "app" {
  image_id      = "ami-12c6146b"
  instance_type = "t3.micro"
}
"""

ID_LIST = """
resource "terraform_data" "app_ids" {
  input = [for it in aws_subnet.app : it.id]
}
"""

TWIN = """
resource "aws_subnet" "twin" {
  vpc_id            = aws_vpc.main.id
  cidr_block        = "10.0.9.0/24"
  availability_zone = "us-east-1b"
}
"""


@dataclass(frozen=True)
class Source:
    """One version of a case's module. The subnet that goes is the second."""

    ranges: tuple[int, ...] = (0, 1)
    held: int | None = None
    creates_first: bool = False
    trigger: str = ""
    has_twin: bool = False

    def render(self, holder: str) -> str:
        ids = "aws_subnet.app[*].id"
        held = ids if self.held is None else f"slice({ids}, 0, {self.held})"
        return f"""
locals {{
  ranges = {list(self.ranges)}
  held   = {f"concat({held}, [aws_subnet.twin.id])" if self.has_twin else held}
}}

resource "aws_vpc" "main" {{
  cidr_block = "10.0.0.0/16"
}}

resource "aws_subnet" "app" {{
  count             = length(local.ranges)
  vpc_id            = aws_vpc.main.id
  cidr_block        = "10.0.${{local.ranges[count.index]}}.0/24"
  availability_zone = ["us-east-1a", "us-east-1b"][count.index]
  {"lifecycle { create_before_destroy = true }" if self.creates_first else ""}
}}

resource "{holder}" "app" {{
  {HOLDERS[holder]}
  {f"lifecycle {{ replace_triggered_by = [{self.trigger}] }}" if self.trigger else ""}
}}
{LAUNCH_TEMPLATE if holder == "aws_autoscaling_group" else ""}
{ID_LIST if self.trigger == "terraform_data.app_ids" else ""}
{TWIN if self.has_twin else ""}
"""


START = Source()
EDITS = {"removed": Source(ranges=(0,)), "replaced": Source(ranges=(0, 9))}
REMOVED, REPLACED = EDITS["removed"], EDITS["replaced"]


@dataclass(frozen=True)
class Remedy:
    edit: str
    name: str
    # What the help says, as a regular expression, and the two applies that do just that.
    advice: str
    first: Source
    second: Source


TAKE_OUT = r"Undo the change to \S+ for now. Take it out of `\w+` of \S+ Apply. Then make the"
REMEDIES = [
    Remedy("removed", "two_applies", TAKE_OUT, Source(held=1), REMOVED),
    Remedy(
        "removed",
        "create_first",
        r"Apply `create_before_destroy` to \S+aws_subnet.app first. Undo this change",
        Source(creates_first=True),
        replace(REMOVED, creates_first=True),
    ),
    Remedy(
        "removed",
        "rebuild",
        r"(?s)Undo this change, add this, and apply.*= \[terraform_data.app_ids\]",
        Source(trigger="terraform_data.app_ids"),
        replace(REMOVED, trigger="terraform_data.app_ids"),
    ),
    Remedy(
        "replaced",
        "two_applies",
        r"declare the new subnet in a block of its own, .* Name the new one in",
        Source(held=1, has_twin=True),
        replace(REMOVED, has_twin=True),
    ),
    Remedy(
        "replaced",
        "create_first",
        r"Replace \S+aws_subnet.app create-first",
        START,
        replace(REPLACED, creates_first=True),
    ),
    Remedy(
        "replaced",
        "rebuild",
        r"replace_triggered_by = \[aws_subnet.app\[1\].id\]",
        START,
        replace(REPLACED, trigger="aws_subnet.app[1].id"),
    ),
]


@dataclass(frozen=True)
class Case:
    holder_type: str
    remedy: Remedy

    def __str__(self) -> str:
        return f"{self.holder_type}_{self.remedy.edit}_{self.remedy.name}"

    @property
    def subnet(self) -> str:
        return f"module.{self}.aws_subnet.app[1]"

    @property
    def holder(self) -> str:
        return f"module.{self}.{self.holder_type}.app"


# A classic balancer is rebuilt when a subnet is replaced, so that edit needs no remedy there.
CASES = [
    Case(holder, remedy)
    for holder in HOLDERS
    for remedy in REMEDIES
    if (holder, remedy.edit) != ("aws_elb", "replaced")
]


@dataclass
class Stage:
    """A plan, what tfsnag says of it, and the order of its steps."""

    plan: Any
    findings: list[Any]
    enforced: Order
    events: str

    def errors(self, case: Case) -> list[Any]:
        return [
            finding
            for finding in self.findings
            if finding["severity"] == "error"
            and any(it["address"].startswith(f"module.{case}.") for it in finding["resources"])
        ]


@pytest.fixture(scope="module")
def stages(tfsnag: Path, aws_root: Callable[[], Root], moto: Moto) -> dict[str, Stage]:
    root = replace(aws_root(), env=moto.env)

    def write(version: Callable[[Remedy], Source]) -> None:
        root.write({f"{it}/main.tf": version(it.remedy).render(it.holder_type) for it in CASES})

    def stage(version: Callable[[Remedy], Source], *, apply: bool) -> Stage:
        write(version)
        plan = root.plan()
        check = ["check", "--plan", "plan.json", "--state", "state.json", "--format", "json"]
        report = json.loads(run(tfsnag, *check, cwd=root.path, codes=(0, 1)).stdout)
        assert report["gaps"] == []
        enforced = step_order(root.run("graph", "-plan=plan.bin"), plan)
        events = root.run("apply", "-json", "-parallelism=50", "plan.bin") if apply else ""
        return Stage(plan, report["findings"], enforced, events)

    root.write({"main.tf": "".join(f'module "{it}" {{ source = "./{it}" }}\n' for it in CASES)})
    write(lambda _: START)
    root.run("get")
    root.run("apply", "-auto-approve", "-parallelism=50")
    return {
        "edit": stage(lambda remedy: EDITS[remedy.edit], apply=False),
        "first": stage(lambda remedy: remedy.first, apply=True),
        "second": stage(lambda remedy: remedy.second, apply=True),
    }


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_plain_edit_is_blocked_and_reported(stages: dict[str, Stage], case: Case) -> None:
    stage = stages["edit"]
    assert (f"update {case.holder}", f"delete {case.subnet}") in stage.enforced

    (finding,) = stage.errors(case)
    assert finding["rule"] == "subnet-in-use"
    assert [it["address"] for it in finding["resources"]] == [case.subnet]
    assert [it["address"] for it in finding["related"]] == [case.holder]
    assert re.search(case.remedy.advice, finding["help"])

    # No remedy is advised that is not tried here.
    tried = [remedy for remedy in REMEDIES if remedy.edit == case.remedy.edit]
    assert len(finding["ways"]) == len(tried)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_remedy_frees_the_subnet_before_its_delete(
    stages: dict[str, Stage], case: Case
) -> None:
    first, second = stages["first"], stages["second"]
    delete = f"delete {case.subnet}"
    assert delete not in planned_steps(first.plan)
    assert delete in planned_steps(second.plan)

    changes = {it["address"]: it["change"] for it in second.plan["resource_changes"]}
    stored = changes[case.holder]["before"]
    held = stored.get("subnets") or stored["vpc_zone_identifier"]
    if case.remedy.name == "two_applies":
        assert changes[case.subnet]["before"]["id"] not in held
    else:
        leaves = f"{'delete' if case.remedy.name == 'rebuild' else 'update'} {case.holder}"
        assert (delete, leaves) in second.enforced
        assert broken_orders({(delete, leaves)}, second.events) == set()
    assert first.errors(case) == second.errors(case) == []
