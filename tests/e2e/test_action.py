"""Runs the scripts of the Action's steps as GitHub's runner would."""

import shutil

import pytest
import yaml

from harness import GIT, REPOSITORY, run


def run_step(tfsnag, temp, step_id, inputs, cwd, code=0):
    """Gives what the step printed, its summary and its outputs."""
    steps = yaml.safe_load((REPOSITORY / "action.yml").read_text())["runs"]["steps"]
    (step,) = [step for step in steps if step.get("id") == step_id]
    summary, outputs = temp / f"{step_id}.summary", temp / f"{step_id}.outputs"
    summary.touch()
    outputs.touch()
    env = {
        "PATH": f"{tfsnag.parent}:/usr/bin:/bin",
        "RUNNER_TEMP": str(temp),
        "GITHUB_STEP_SUMMARY": str(summary),
        "GITHUB_OUTPUT": str(outputs),
        **dict.fromkeys(step["env"], ""),
        **inputs,
    }
    done = run("bash", "-eo", "pipefail", "-c", step["run"], cwd=cwd, env=env, codes=(code,))
    return done.stdout, summary.read_text(), outputs.read_text()


def git(directory, *arguments):
    run(*GIT, *arguments, cwd=directory)


@pytest.fixture
def checkout(tmp_path):
    """The last commit alone, of a branch whose first commit replaces a group that is in use."""
    origin = tmp_path / "origin"
    shutil.copytree(REPOSITORY / "fixtures/edit", origin)
    git(origin, "init", "--initial-branch=main")
    git(origin, "add", ".")
    git(origin, "commit", "--message=Base")
    git(origin, "switch", "--create", "edit")
    source = origin / "main.tf"
    source.write_text(source.read_text().replace('description = "', 'description = "New: '))
    git(origin, "commit", "--all", "--message=Describe the group")
    git(origin, "commit", "--allow-empty", "--message=Later work")
    git(tmp_path, "clone", "--depth=1", "--branch=edit", origin.as_uri(), "checkout")
    return tmp_path / "checkout"


def test_a_shallow_checkout_is_compared_with_its_base(tfsnag, tmp_path, checkout):
    _, _, outputs = run_step(tfsnag, tmp_path, "base", {"INPUT_BASE": "main"}, checkout)
    assert outputs == "revision=refs/remotes/origin/main\n"

    base = {"BASE": "refs/remotes/origin/main"}
    printed, summary, outputs = run_step(tfsnag, tmp_path, "check", base, checkout, code=1)
    assert printed.startswith("::error title=tfsnag (security-group-in-use),file=main.tf,line=7,")
    assert "security-group-in-use" in summary
    assert outputs == "exit-code=1\n"


def test_a_base_that_cannot_be_fetched_is_a_warning(tfsnag, tmp_path, checkout):
    printed, _, outputs = run_step(tfsnag, tmp_path, "base", {"INPUT_BASE": "gone"}, checkout)
    assert printed.startswith("::warning::The base could not be fetched")
    assert outputs == ""


def test_a_failed_apply_becomes_a_step_summary(tfsnag, tmp_path):
    log = REPOSITORY / "fixtures/logs/github-actions.log"
    inputs = {"INPUT_LOG": str(log), "INPUT_ARGS": "--offline"}
    _, summary, outputs = run_step(tfsnag, tmp_path, "why", inputs, tmp_path)
    assert "### `aws_lb.edge`" in summary and "protected against deletion" in summary
    assert outputs == "exit-code=1\n"


def test_a_missing_log_fails_the_step(tfsnag, tmp_path):
    inputs = {"INPUT_LOG": "missing.log", "INPUT_ARGS": "--offline"}
    _, summary, outputs = run_step(tfsnag, tmp_path, "why", inputs, tmp_path, code=2)
    assert (summary, outputs) == ("", "exit-code=2\n")
