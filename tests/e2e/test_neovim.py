"""Real headless Neovim, configured by editors/neovim alone, on a copy of the demo."""

import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from harness import GIT, REPOSITORY, program, run

RULE = "missing-policy-dependency"

PRELUDE = """
vim.opt.runtimepath:prepend(vim.env.PLUGIN)
vim.cmd("filetype off | filetype on")
vim.lsp.enable("tfsnag")

local function wait(what, condition)
  assert(vim.wait(60000, condition, 10), "timed out waiting for " .. what)
end

local function findings(rule, buffer)
  return vim.tbl_filter(function(it) return it.code == rule end, vim.diagnostic.get(buffer or 0))
end

local function open(file, rule)
  vim.cmd.edit(file)
  wait(rule, function() return #findings(rule) > 0 end)
  return findings(rule)[1]
end

local function choose(diagnostic, title)
  vim.api.nvim_win_set_cursor(0, { diagnostic.lnum + 1, diagnostic.col })
  vim.lsp.buf.code_action({ apply = true, filter = function(it) return it.title == title end })
  wait("the finding to clear", function() return #findings(diagnostic.code) == 0 end)
end

local function text(buffer)
  return table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, true), "\\n")
end
"""


@dataclass
class Neovim:
    project: Path
    home: Path

    def lua(self, body: str) -> Any:
        """Runs a Lua function body in a new Neovim, and gives what it returns."""
        script = self.home / "script.lua"
        script.write_text(f"{PRELUDE}\nio.write(vim.json.encode((function()\n{body}\nend)()))\n")
        env = {
            "PATH": f"{self.home / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "PLUGIN": str(REPOSITORY / "editors/neovim"),
            **{f"XDG_{it}_HOME": str(self.home) for it in ("CONFIG", "DATA", "STATE", "CACHE")},
        }
        command = (program("nvim"), "--clean", "--headless", "-n", "-l", script)
        return json.loads(run(*command, cwd=self.project, env=env).stdout)


@pytest.fixture
def neovim(tfsnag: Path, tmp_path: Path) -> Neovim:
    home = tmp_path / "home"
    (home / "bin").mkdir(parents=True)
    (home / "bin/tfsnag").symlink_to(tfsnag)
    return Neovim(shutil.copytree(REPOSITORY / "fixtures/demo", tmp_path / "the demo"), home)


@pytest.mark.parametrize("name", ["eks.tf", "eks.tofu"])
def test_the_quick_fix_clears_the_diagnostic_before_a_save(neovim: Neovim, name: str) -> None:
    file = (neovim.project / "eks.tf").rename(neovim.project / name)
    before = file.read_text()
    seen = neovim.lua(f"""
        local found = open("{name}", "{RULE}")
        choose(found, "Add aws_iam_role_policy_attachment.cni to depends_on")
        return {{ found = found, text = text(0) }}
    """)
    assert (seen["found"]["source"], seen["found"]["severity"]) == ("tfsnag", 1)
    assert "node_role_arn" in before.splitlines()[seen["found"]["lnum"]]
    assert seen["text"].endswith("\n\n  depends_on = [aws_iam_role_policy_attachment.cni]\n}")
    assert file.read_text() == before


def test_a_finding_can_be_suppressed(neovim: Neovim) -> None:
    text = neovim.lua(f"""
        choose(open("eks.tf", "{RULE}"), "Suppress {RULE} here")
        return text(0)
    """)
    assert f'# tfsnag:ignore {RULE}\nresource "aws_eks_node_group" "main"' in text


def test_hover_names_what_holds_a_subnet(neovim: Neovim) -> None:
    text = neovim.lua("""
        open("network.tf", "subnet-in-use")
        vim.fn.search('"private"')
        vim.lsp.buf.hover()
        wait("the hover", function() return vim.b.lsp_floating_preview ~= nil end)
        return text(vim.api.nvim_win_get_buf(vim.b.lsp_floating_preview))
    """)
    assert "Held or used by" in text and "aws_eks_node_group.main" in text


def test_an_edit_clears_a_diagnostic_in_another_file(neovim: Neovim) -> None:
    counts = neovim.lua("""
        open("network.tf", "subnet-in-use")
        local network = vim.api.nvim_get_current_buf()
        local before = #findings("subnet-in-use", network)
        for _, file in ipairs({ "eks.tf", "cache.tf" }) do
          vim.cmd.edit(file)
          vim.api.nvim_buf_set_lines(0, 0, -1, true, {})
        end
        wait("the note to clear", function() return #findings("subnet-in-use", network) == 0 end)
        return { before, #vim.diagnostic.get(), #vim.lsp.get_clients() }
    """)
    assert counts == [1, 0, 1]


def test_it_attaches_to_terraform_and_terragrunt_and_to_nothing_else(neovim: Neovim) -> None:
    others = ["trust.json", "image.pkr.hcl"]
    ours = ["new.tf", "a.tfvars", "a.tfvars.json", "a.tf.json", "b.tofu.json", "root.hcl"]
    attached = neovim.lua(f"""
        for _, file in ipairs(vim.json.decode([=[{json.dumps(others + ours)}]=])) do
          vim.cmd.edit(file)
        end
        open("eks.tf", "{RULE}")
        return vim.tbl_map(function(buffer)
          return vim.fs.basename(vim.api.nvim_buf_get_name(buffer))
        end, vim.tbl_keys(vim.lsp.get_clients()[1].attached_buffers))
    """)
    assert sorted(attached) == sorted([*ours, "eks.tf"])


SERVER = """\
resource "aws_security_group" "web" {
  name        = "web"
  description = "Web"
}

resource "aws_instance" "web" {
  vpc_security_group_ids = [aws_security_group.web.id]
}
"""


def test_an_edit_that_will_hang_is_shown_as_it_is_typed(neovim: Neovim) -> None:
    (neovim.project / "web").mkdir()
    (neovim.project / "web/main.tf").write_text(SERVER)
    for arguments in ["init"], ["add", "."], ["commit", "--no-verify", "--message=Base"]:
        run(*GIT, *arguments, cwd=neovim.project)
    seen = neovim.lua(f"""
        local rule = "security-group-in-use"
        local function type_line(line)
          vim.api.nvim_buf_set_lines(0, 2, 3, true, {{ line }})
          wait(rule, function() return #findings(rule) > 0 end)
          return findings(rule)[1]
        end
        vim.cmd.edit("web/main.tf")
        wait("the server", function() return #vim.lsp.get_clients({{ bufnr = 0 }}) > 0 end)
        local found = type_line('  description = "Web servers"')

        -- Once committed with no remote, the edit is the base.
        vim.cmd.write()
        local git = vim.json.decode([=[{json.dumps(GIT)}]=])
        vim.system(vim.list_extend(git, {{ "commit", "--no-verify", "-am", "Edit" }})):wait()
        wait("the base to move", function() return #findings(rule) == 0 end)

        vim.api.nvim_win_set_cursor(0, {{ type_line('  description = "Other"').lnum + 1, 2 }})
        local is_fix = function(it) return it.title:find("create_before_destroy") == 5 end
        vim.lsp.buf.code_action({{ apply = true, filter = is_fix }})
        wait("the fix", function() return #findings(rule) == 0 end)
        return {{ found = found, text = text(0) }}
    """)
    assert (seen["found"]["lnum"], seen["found"]["severity"]) == (2, 1)
    assert "changing `description` replaces" in seen["found"]["message"]
    assert 'name_prefix = "web"' in seen["text"] and "create_before_destroy" in seen["text"]
