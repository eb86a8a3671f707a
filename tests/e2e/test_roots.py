"""Applies two real roots against moto, and edits the one that the other reads."""

import json
import shutil
from dataclasses import replace

from harness import GIT, run

NETWORK = """
resource "aws_vpc" "main" {
  cidr_block = "10.0.0.0/16"
}

resource "aws_subnet" "used" {
  vpc_id     = aws_vpc.main.id
  cidr_block = "10.0.1.0/24"
}

resource "aws_subnet" "unused" {
  vpc_id     = aws_vpc.main.id
  cidr_block = "10.0.2.0/24"
}

output "subnets" {
  value = { used = aws_subnet.used.id, unused = aws_subnet.unused.id }
}
"""

APP = """
data "terraform_remote_state" "network" {
  backend = "local"
  config  = { path = "../network/terraform.tfstate" }
}

resource "aws_network_interface" "app" {
  subnet_id = data.terraform_remote_state.network.outputs.subnets.used
}
"""


def test_source_plans_and_a_state_give_the_same_finding(aws_root, moto, tfsnag, tmp_path):
    roots = {}
    for name, text in {"network": NETWORK, "app": APP}.items():
        made = aws_root()
        shutil.copytree(made.path, tmp_path / name, symlinks=True)
        roots[name] = replace(made, path=tmp_path / name, env=moto.env)
        roots[name].write({"main.tf": text})
        roots[name].run("apply", "-auto-approve")
    for arguments in (["init"], ["add", "*.tf"], ["commit", "--message=Apply"]):
        run(*GIT, *arguments, cwd=tmp_path)

    edited = NETWORK.replace("10.0.1.0", "10.0.3.0").replace("10.0.2.0", "10.0.4.0")
    roots["network"].write({"main.tf": edited})
    for root in roots.values():
        root.plan()

    def findings(*arguments):
        done = run(
            tfsnag, "check", "--format=json", *arguments, cwd=tmp_path, env=moto.env, codes=(1,)
        )
        return [
            (
                finding["rule"],
                finding["severity"],
                finding["confidence"],
                finding["fingerprint"],
                [(it["root"], it["address"]) for it in finding["resources"]],
                [(it["root"], it["address"]) for it in finding["related"]],
                [way["kind"] for way in finding["ways"]],
            )
            for finding in json.loads(done.stdout)["findings"]
        ]

    from_source = findings("--base=HEAD")
    ((rule, severity, confidence, _, subjects, holders, _),) = from_source
    assert (rule, severity, confidence) == ("subnet-in-use", "error", "certain")
    assert subjects == [("network", "aws_subnet.used")]
    assert holders == [("app", "aws_network_interface.app")]
    plan = "--plan=network/plan.json"
    assert findings(plan, "--plan=app/plan.json") == from_source
    assert findings(plan, "--other-state=app/terraform.tfstate") == from_source
    assert findings(plan, "--other-state=app/terraform.tfstate", "--live") == from_source
