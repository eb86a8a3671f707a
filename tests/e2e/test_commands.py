"""People paste the commands that tfsnag prints, so hold each against botocore's service models."""

import tomllib

import botocore.session
import pytest
from botocore import xform_name

from harness import REPOSITORY

# Where the AWS CLI's name differs from the model's.
SERVICES = {"s3api": "s3"}


def strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from strings(list(value.values()))
    elif isinstance(value, list):
        for inner in value:
            yield from strings(inner)


def commands():
    for path in sorted((REPOSITORY / "rules").glob("*.toml")):
        for text in strings(tomllib.loads(path.read_text(encoding="utf-8"))):
            if text.startswith("aws "):
                yield text.replace("{direction}", "ingress")


@pytest.fixture(scope="module")
def session():
    return botocore.session.get_session()


@pytest.mark.parametrize("command", sorted(set(commands())))
def test_a_command_names_a_real_call_and_its_parameters(session, command):
    _, service, call, *words = command.split()
    model = session.get_service_model(SERVICES.get(service, service))
    (name,) = [name for name in model.operation_names if xform_name(name, "-") == call]
    shape = model.operation_model(name).input_shape
    given = {word[2:] for word in words if word.startswith("--")} - {"query", "max-items"}
    if service == "emr":
        # The CLI's own shorthand for the states of a running cluster.
        given.discard("active")
    assert given <= {xform_name(member, "-") for member in shape.members}
    assert given >= {xform_name(member, "-") for member in shape.required_members}
