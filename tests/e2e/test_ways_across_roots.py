"""Follows the ways out that concern another root."""

import json

from following import commit, swap
from harness import Root, run

NETWORK = """
resource "aws_subnet" "a" {
  vpc_id     = "vpc-1"
  cidr_block = "10.0.1.0/24"
  tags       = { Name = "private" }
}
output "subnet" {
  value = aws_subnet.a.id
}
"""
HOLDER = """
resource "aws_lb" "l" {
  subnets = ["subnet-1", SUBNET]
}
"""
READER = """
data "terraform_remote_state" "network" {
  backend = "local"
  config  = { path = "../network/terraform.tfstate" }
}
""" + HOLDER.replace("SUBNET", "data.terraform_remote_state.network.outputs.subnet")
FINDER = """
data "aws_subnet" "private" {
  tags = { Name = "private" }
}
""" + HOLDER.replace("SUBNET", "data.aws_subnet.private.id")
PROVIDER = 'provider "aws" {}\n'


def ways(tfsnag, directory, rule, *flags):
    done = run(tfsnag, "check", "--format=json", *flags, cwd=directory, codes=(0, 1))
    found = [it for it in json.loads(done.stdout)["findings"] if it["rule"] == rule]
    return [it["ways"][0] for it in found if it["triggered"] or not flags]


def test_a_subnet_is_replaced_once_the_other_root_has_moved(tfsnag, tmp_path):
    run("git", "init", cwd=tmp_path)
    repository = Root(tmp_path)
    repository.write({"network/main.tf": PROVIDER + NETWORK, "app/main.tf": PROVIDER + READER})
    commit(tmp_path)
    edited = swap(NETWORK, "10.0.1.0", "10.0.2.0")
    repository.write({"network/main.tf": PROVIDER + edited})
    (way,) = ways(tfsnag, tmp_path, "subnet-in-use", "--base=HEAD")
    assert way["kind"] == "other-root-first"
    assert [step.split()[0] for step in way["steps"]] == ["Undo", "Publish", "See", "Apply", "Then"]

    twin = swap(swap(edited, '"a"', '"b"'), "aws_subnet.a", "aws_subnet.b")
    for version in [NETWORK[: NETWORK.index("output")] + twin, twin]:
        repository.write({"network/main.tf": PROVIDER + version})
        assert ways(tfsnag, tmp_path, "subnet-in-use", "--base=HEAD") == [], version
        commit(tmp_path)


def test_terragrunt_destroys_the_holder_first_once_its_unit_has_the_dependency(tfsnag, tmp_path):
    run("git", "init", cwd=tmp_path)
    units = {"network/terragrunt.hcl": "", "web/terragrunt.hcl": ""}
    Root(tmp_path).write({**units, "network/main.tf": NETWORK, "web/main.tf": FINDER})

    def destroy_order():
        listing = ["terragrunt", "find", "--dag", "--queue-construct-as=destroy"]
        return run(*listing, cwd=tmp_path).stdout.split()

    assert destroy_order() == ["network", "web"]
    (way,) = ways(tfsnag, tmp_path, "hidden-network-dependency")
    assert way["kind"] == "unit-dependency"
    Root(tmp_path).write({"web/terragrunt.hcl": way["snippet"] + "\n"})
    assert ways(tfsnag, tmp_path, "hidden-network-dependency") == []
    assert destroy_order() == ["web", "network"]
