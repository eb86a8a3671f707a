"""Runs the script of the Action's `log` input as GitHub's runner would."""

import yaml

from harness import REPOSITORY, run


def explain(tfsnag, directory, log, code):
    """Gives the step summary and the outputs."""
    steps = yaml.safe_load((REPOSITORY / "action.yml").read_text())["runs"]["steps"]
    (script,) = [step["run"] for step in steps if step.get("id") == "why"]
    summary, outputs = directory / "summary", directory / "outputs"
    env = {
        "PATH": f"{tfsnag.parent}:/usr/bin:/bin",
        "RUNNER_TEMP": str(directory),
        "GITHUB_STEP_SUMMARY": str(summary),
        "GITHUB_OUTPUT": str(outputs),
        "INPUT_LOG": str(log),
        "INPUT_PLANS": "",
        "INPUT_ARGS": "--offline",
    }
    run("bash", "-eo", "pipefail", "-c", script, cwd=directory, env=env, codes=(code,))
    return summary.read_text(), outputs.read_text()


def test_a_failed_apply_becomes_a_step_summary(tfsnag, tmp_path):
    log = REPOSITORY / "fixtures/logs/github-actions.log"
    summary, outputs = explain(tfsnag, tmp_path, log, 0)
    assert "### `aws_lb.edge`" in summary and "protected against deletion" in summary
    assert outputs == "exit-code=1\n"


def test_a_missing_log_fails_the_step(tfsnag, tmp_path):
    assert explain(tfsnag, tmp_path, "missing.log", 2) == ("", "exit-code=2\n")
