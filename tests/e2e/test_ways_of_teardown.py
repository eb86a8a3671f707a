"""Follows each kind of way out of a refused delete, or of a name that is still taken."""

import pytest

from following import Case, Way, assert_all_validate, assert_leads_out, block, swap
from harness import REPOSITORY

DISPOSABLE = ("--disposable",)
CLUSTER = """
resource "aws_cloudwatch_log_group" "g" {
  name = "/aws/eks/c/cluster"
}
resource "aws_eks_cluster" "c" {
  name                      = "c"
  role_arn                  = "arn:aws:iam::123456789012:role/c"
  enabled_cluster_log_types = ["api"]
  vpc_config {
    subnet_ids = ["subnet-1"]
  }
}
"""


def bad(case: str, file: str = "main.tf") -> str:
    return (REPOSITORY / "fixtures" / case / "bad" / file).read_text()


def in_place_of_the_group(text: str, _after: str, way: Way) -> list[str]:
    return [swap(text, block(text, "aws_cloudwatch_log_group.g"), way["snippet"] + "\n")]


def in_place_of_the_token(text: str, _after: str, way: Way) -> list[str]:
    return [swap(text, "token = data.aws_eks_cluster_auth.main.token", way["snippet"])]


CASES = [
    Case(
        "vault",
        "not-empty",
        "set-argument",
        bad("not-empty/vault-has-recovery-points"),
        says="This loses the data",
        flags=DISPOSABLE,
    ),
    Case(
        "secret",
        "name-still-taken",
        "set-argument",
        bad("name-still-taken/secret-fixed-name"),
        flags=DISPOSABLE,
    ),
    Case(
        "snapshot",
        "final-snapshot-name-reused",
        "set-argument",
        bad("final-snapshot-name-reused/database-fixed-snapshot-name"),
        flags=DISPOSABLE,
    ),
    Case(
        "policies",
        "still-attached",
        "attach-each",
        bad("still-attached/group-exclusive-attachments", "modules/group/main.tf")
        .replace("= string", '= string\n  default = "g"')
        .replace("= set(string)", '= set(string)\n  default = ["arn:aws:iam::aws:policy/A"]'),
        flags=DISPOSABLE,
    ),
    Case(
        "writer",
        "log-group-recreated",
        "drop-permission",
        bad("log-group-recreated/log-group-comes-back"),
        lambda text, *_: [swap(text, '"logs:CreateLogGroup", ', "")],
        says="Take `logs:CreateLogGroup` out of aws_iam_role_policy.flows",
        flags=DISPOSABLE,
    ),
    Case(
        "service",
        "log-group-recreated",
        "stop-managing",
        CLUSTER,
        in_place_of_the_group,
        says="Put this in place of its block",
        flags=DISPOSABLE,
    ),
    Case(
        "token",
        "static-cluster-token",
        "fetch-tokens",
        bad("static-cluster-token/token-from-data-source"),
        in_place_of_the_token,
        flags=DISPOSABLE,
    ),
    Case("prefix", "name-clash", "use-prefix", bad("name-clash/target-group"), edit=("8080", "80")),
    Case(
        "another",
        "name-clash",
        "rename",
        bad("name-clash/target-group"),
        lambda _, text, __: [swap(text, '= "web"', '= "web-2"')],
        ("8080", "80"),
        says="another `name` in the same apply",
    ),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_no_step_runs_into_anything_and_the_result_is_clean(tfsnag, tmp_path, case):
    assert_leads_out(tfsnag, tmp_path, case)


def test_every_version_validates(tfsnag, aws_root, tmp_path):
    assert_all_validate(tfsnag, aws_root(), tmp_path, CASES)
