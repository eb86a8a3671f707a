"""Draw docs/demo.svg from what git and tfsnag really print. Run it from the project's root."""

import re
import shutil
import subprocess
import tempfile
from html import escape
from pathlib import Path

OLD, NEW = "Web traffic", "Public web traffic"
ARGUMENTS = ["check", "--base", "HEAD"]
COLORS = {
    "31": "#ff7b72",
    "32": "#7ee787",
    "33": "#e3b341",
    "35": "#d2a8ff",
    "36": "#56d4dd",
    "2": "#8b949e",
}
CELL, LINE, MARGIN = 8.4, 18, 16


def draw(line: str, row: int) -> str:
    """Give each run of one colour its own position and width, so that any font lines up."""
    parts, column, color = [], 0, "#e6edf3"
    for codes, text in re.findall(r"(?:\x1b\[([\d;]*)m)?([^\x1b]*)", line):
        if codes:
            color = next((COLORS[code] for code in codes.split(";") if code in COLORS), "#e6edf3")
        if text.strip():
            start = column + len(text) - len(text.lstrip())
            place = f'x="{MARGIN + start * CELL:.1f}" y="{MARGIN + (row + 0.8) * LINE:.0f}"'
            width = f'textLength="{len(text.strip()) * CELL:.1f}"'
            parts.append(f'<text {place} {width} fill="{color}">{escape(text.strip())}</text>')
        column += len(text)
    return "".join(parts)


def git(folder: Path, *arguments: str) -> str:
    identity = ["-c", "user.name=demo", "-c", "user.email=demo@example.com"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=folder, encoding="utf-8")


def session() -> list[str]:
    """Commit the sample, change one line of it, and check that."""
    subprocess.run(["cargo", "build", "--quiet"], check=True)
    command = [str(Path("target/debug/tfsnag").resolve()), *ARGUMENTS, "--color", "always"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        file = Path(shutil.copy("fixtures/edit/main.tf", folder))
        git(folder, "init", "--quiet")
        git(folder, "add", ".")
        git(folder, "commit", "--quiet", "--message", "Applied")
        file.write_text(file.read_text().replace(OLD, NEW))
        diff = git(folder, "diff", "--unified=0", "--color=always").splitlines()[-2:]
        run = subprocess.run(
            command, cwd=folder, capture_output=True, encoding="utf-8", check=False
        )
    if run.returncode != 1:
        raise SystemExit(f"the edit gave no finding: {run.stderr}")
    return ["$ git diff", *diff, "", f"$ tfsnag {' '.join(ARGUMENTS)}", *run.stdout.splitlines()]


def main() -> None:
    lines = session()
    size = f'width="{100 * CELL + 2 * MARGIN:.0f}" height="{len(lines) * LINE + 2 * MARGIN}"'
    font = 'font-family="DejaVu Sans Mono,Menlo,Consolas,monospace" font-size="14"'
    rows = "\n".join(draw(line, row) for row, line in enumerate(lines))
    Path("docs/demo.svg").write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font} xml:space="preserve">\n'
        f'<rect {size} rx="8" fill="#0d1117"/>\n{rows}\n</svg>\n',
        encoding="utf-8",
    )


if __name__ == "__main__":
    main()
