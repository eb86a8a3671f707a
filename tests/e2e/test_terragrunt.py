"""Holds the inputs that the evaluator is tested against to those of the real Terragrunt.

TFSNAG_RECORD=1 records them again. The fixtures run no command and have no hook.
"""

import json
import os
import shutil
from pathlib import Path

from harness import REPOSITORY, run

FIXTURES = REPOSITORY / "fixtures/terragrunt"


def test_the_recorded_inputs_are_the_real_ones(tmp_path: Path) -> None:
    shutil.copytree(FIXTURES, tmp_path, dirs_exist_ok=True)
    units = sorted(path.parent for path in FIXTURES.rglob("terragrunt.hcl"))
    assert units
    for unit in units:
        copy = tmp_path / unit.relative_to(FIXTURES)
        rendered = run("terragrunt", "render", "--json", "--non-interactive", cwd=copy)
        real = json.loads(rendered.stdout)["inputs"]
        path = unit / "inputs.json"
        if os.environ.get("TFSNAG_RECORD"):
            path.write_text(json.dumps(real, indent=2, ensure_ascii=False) + "\n", "utf-8")
        assert json.loads(path.read_text(encoding="utf-8")) == real, unit
