"""Seeded repositories whose roots share modules and linked files, and what a fix may do to each."""

import random
from dataclasses import dataclass, field
from pathlib import Path

ROLE = """\
resource "aws_iam_role" "NAME" {
  assume_role_policy = "{}"
}
"""

ATTACHMENT = """
resource "aws_iam_role_policy_attachment" "NAME" {
  role       = aws_iam_role.ROLE.name
  policy_arn = "arn:aws:iam::aws:policy/AdministratorAccess"
}
"""

FUNCTION = """
resource "aws_lambda_function" "NAME" {
  function_name = "NAME"
  role          = ROLE
  package_type  = "Image"
  image_uri     = "image"

  vpc_config {
    subnet_ids         = ["subnet-01"]
    security_group_ids = ["sg-01"]
  }
}
"""

# Its fix goes on the output, and so holds for every caller.
ROLE_MODULE = (
    ROLE.replace("NAME", "job")
    + ATTACHMENT.replace("NAME", "job").replace("ROLE", "job")
    + '\noutput "arn" {\n  value = aws_iam_role.job.arn\n}\n'
)

# Its fix makes the function wait for whatever a caller passes as `log`.
WORKER_MODULE = (
    ROLE.replace("NAME", "worker")
    + FUNCTION.replace("NAME", "worker").replace("ROLE", "aws_iam_role.worker.arn")
    + """
variable "log" {
  type = string
}

resource "aws_iam_role_policy" "worker" {
  role = aws_iam_role.worker.id
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      { Effect = "Allow", Action = "ec2:DeleteNetworkInterface", Resource = "*" },
      { Effect = "Allow", Action = "logs:PutLogEvents", Resource = var.log },
    ]
  })
}

output "name" {
  value = aws_lambda_function.worker.function_name
}
"""
)

WRAPPER_MODULE = """\
module "inner" {
  source = "../role"
}

output "arn" {
  value = module.inner.arn
}
"""

# Each root that links to this may add a grant of its own.
LINKED_FILE = ROLE.replace("NAME", "linked") + FUNCTION.replace("NAME", "linked").replace(
    "ROLE", "aws_iam_role.linked.arn"
)

CREATE_FIRST = "\n  lifecycle {\n    create_before_destroy = true\n  }\n}\n"

ROLE_FILE = "repo/modules/role/main.tf"
WORKER_FILE = "repo/modules/worker/main.tf"
LINKED = "repo/common/function.hcl"
VENDORED_FILE = "repo/vendor/role/main.tf"
OUTSIDE_FILE = "outside/main.tf"


@dataclass
class Repository:
    """What was generated under `path`, which holds `repo` and a module outside it."""

    path: Path
    roots: list[str] = field(default_factory=list)
    # The files that a root's findings would be fixed in.
    wanted: dict[str, set[str]] = field(default_factory=dict)
    # An edit of these breaks some root.
    forbidden: set[str] = field(default_factory=lambda: {VENDORED_FILE, OUTSIDE_FILE})
    # An edit of these spreads `create_before_destroy` in some root.
    unsafe: set[str] = field(default_factory=set)

    def write(self, name: str, text: str) -> None:
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(text, encoding="utf-8")

    def texts(self) -> dict[str, str]:
        files = (it for it in self.path.rglob("*") if it.is_file() and not it.is_symlink())
        return {str(it.relative_to(self.path)): it.read_text(encoding="utf-8") for it in files}


def generate(path: Path, seed: int) -> Repository:
    chance = random.Random(seed)
    repository = Repository(path)
    (path / "repo/.git").mkdir(parents=True)
    repository.write("repo/.tfsnag.toml", 'exclude = ["vendor", "legacy"]\n')
    repository.write("repo/modules/wrapper/main.tf", WRAPPER_MODULE)
    repository.write(WORKER_FILE, WORKER_MODULE)
    repository.write(LINKED, LINKED_FILE)
    for name in (ROLE_FILE, VENDORED_FILE, OUTSIDE_FILE):
        repository.write(name, ROLE_MODULE)

    grants = set()
    for root in ("dev", "prod", "legacy"):
        repository.roots.append(root)
        repository.wanted[root] = set()
        text = use_role(repository, root, chance) + use_worker(repository, root, chance)
        repository.write(f"repo/{root}/main.tf", text)
        if chance.random() < 0.5:
            grant = chance.choice(["usual", "usual", root])
            grants.add(grant)
            attachment = ATTACHMENT.replace("NAME", grant).replace("ROLE", "linked")
            repository.write(f"repo/{root}/grant.tf", attachment.lstrip())
            (path / f"repo/{root}/function.tf").symlink_to("../common/function.hcl")
            repository.wanted[root].add(LINKED)
    if len(grants) > 1:
        repository.forbidden.add(LINKED)
    return repository


def use_role(repository: Repository, root: str, chance: random.Random) -> str:
    source, file = chance.choice(
        [
            ("../modules/role", ROLE_FILE),
            ("../modules/role", ROLE_FILE),
            ("../modules/wrapper", ROLE_FILE),
            ("../vendor/role", VENDORED_FILE),
            ("../../outside", OUTSIDE_FILE),
        ]
    )
    repository.wanted[root].add(file)
    function = FUNCTION.replace("NAME", "job").replace("ROLE", "module.role.arn")
    if chance.random() < 0.25:
        function = function.removesuffix("}\n") + CREATE_FIRST
        repository.unsafe.add(file)
    return f'module "role" {{\n  source = "{source}"\n}}\n{function}'


def use_worker(repository: Repository, root: str, chance: random.Random) -> str:
    use = chance.choice(["none", "plain", "plain", "plain", "cycle", "create-first"])
    if use == "none":
        return ""
    log = "aws_cloudwatch_log_group.worker.arn" if use == "cycle" else '"*"'
    group = 'resource "aws_cloudwatch_log_group" "worker" {\n  name = module.worker.name\n}\n'
    if use == "cycle":
        repository.forbidden.add(WORKER_FILE)
    if use == "create-first":
        group = group.removesuffix("}\n") + CREATE_FIRST
        repository.unsafe.add(WORKER_FILE)
    repository.wanted[root].add(WORKER_FILE)
    return f'\nmodule "worker" {{\n  source = "../modules/worker"\n  log    = {log}\n}}\n\n{group}'
