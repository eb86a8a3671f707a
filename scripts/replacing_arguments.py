"""Write rules/arguments/aws.tsv: what the real AWS provider plans when an argument changes.

The provider's schema does not say which arguments replace a resource, so this asks it for plans.
Run it from the project's root, with grpcio and msgpack installed:

    python scripts/replacing_arguments.py PROVIDER SCHEMA [TYPE...]

PROVIDER is the provider's binary, and SCHEMA the output of `terraform providers schema -json`.
It probes the named types again, or else the catalog's types that the table lacks. Delete the
table to probe them all.
"""

import argparse
import json
import re
import sys
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from provider_plugin import UNKNOWN, ArgumentPath, Crashed, Provider, Refused, Schema, empty
from provider_samples import DEPTH, HINTS, UNTRIED, Argument, Samples, Settings, arguments

TABLE = Path("rules/arguments/aws.tsv")
HEADER = """\
# What the AWS provider plans when an argument changes. Written by scripts/replacing_arguments.py
# from {binary}. src/catalog/arguments.rs describes the columns.
"""

MOVES = ("change", "set", "unset", "pending", "grow", "shrink", "swap", "unknown")
REPLACES, UPDATES, NOTHING, UNTOLD, NOT_APPLICABLE = "R", "u", "-", "?", "."

# Each crash costs the seconds that the provider needs to start.
MOST_CRASHES = 3

# Not in the catalog, but what they feed is, so their replacement spreads.
OTHER_TYPES = {"aws_ecs_task_definition", "aws_kms_key", "aws_route_table", "aws_key_pair"}


def values_at(value: Any, path: ArgumentPath) -> Any:
    """What is at a path, with a list for each level of nested blocks."""
    if not path or value is None or value == UNKNOWN:
        return value
    if isinstance(value, list):
        return [values_at(item, path) for item in value]
    return values_at(value.get(path[0]), path[1:])


def settled(value: Any) -> Any:
    """A planned value as it is stored, if AWS fills in nothing."""
    if value == UNKNOWN:
        return None
    if isinstance(value, dict):
        return {name: settled(item) for name, item in value.items()}
    return [settled(item) for item in value] if isinstance(value, list) else value


def proposed(block: Schema, prior: Any, configuration: Any) -> Any:
    """Terraform's `ProposedNew`: a computed attribute that is not configured keeps its value."""
    if not isinstance(prior, dict) or not isinstance(configuration, dict):
        return configuration
    values = dict(configuration)
    for name, attribute in block.get("attributes", {}).items():
        if values[name] is None and attribute.get("computed"):
            values[name] = prior[name]
    for name, nested in block.get("block_types", {}).items():
        if not isinstance(values[name], list):
            continue
        contents = []
        for position, content in enumerate(values[name]):
            old = prior[name][position] if position < len(prior[name] or []) else None
            is_paired = old is not None and (
                nested["nesting_mode"] == "list"
                or all(it in (None, [], old[key]) for key, it in content.items())
            )
            contents.append(proposed(nested["block"], old, content) if is_paired else content)
        values[name] = contents
    return values


def overlaps(first: ArgumentPath, second: ArgumentPath) -> bool:
    return first[: len(second)] == second[: len(first)]


class Probe:
    """Finds the rows of one resource type."""

    def __init__(self, provider: Provider, type_name: str) -> None:
        self.provider = provider
        self.type_name = type_name
        self.block = provider.schema["resource_schemas"][type_name]["block"]
        self.samples = Samples()
        hints = HINTS.get(type_name.replace("aws_alb", "aws_lb"), [{}])
        self.needed, *self.contexts = [
            {tuple(path.split(".")): value for path, value in hint.items()} for hint in hints
        ]
        self.created: dict[str, Any] = {}
        self.crashes = 0
        # The attributes that the provider computes anew in some update.
        self.recomputed: set[str] = set()

    def learn_enumerations(self) -> None:
        """The validator's complaint about a wrong value lists the right ones."""
        wrong: Settings = {}
        pending = list(arguments(self.block))
        while pending:
            argument = pending.pop()
            if argument.schema.get("type") == "string":
                wrong[argument.path] = "zq9"
            elif argument.schema.get("type") in (["list", "string"], ["set", "string"]):
                wrong[argument.path] = ["zq9"]
            elif len(argument.path) < DEPTH:
                pending.extend(argument.children())
        configuration = self.samples.build(self.block, wrong)
        for complaint in self.provider.validate(self.type_name, configuration):
            if listed := re.search(
                r"(?:one of:?|Valid Values:) \[(.*?)\]", complaint.text, re.DOTALL
            ):
                allowed = re.findall(r'"([^"]*)"', listed[1]) or listed[1].split()
                self.samples.enumerations[complaint.path] = [it for it in allowed if it]

    def create(self, settings: Settings) -> Any:
        key = repr(settings)
        if key not in self.created:
            configuration = self.samples.build(self.block, self.needed | settings)
            planned = self.provider.plan(self.type_name, None, configuration, configuration)
            self.created[key] = planned.values
        return self.created[key]

    def effects(self, old: Settings, new: Settings) -> Callable[[ArgumentPath], str]:
        """Plans an edit, and gives what it does at each path."""
        prior = settled(self.create(old))
        # A state has no null where nested blocks go.
        prior |= {name: it for name, it in empty(self.block).items() if prior[name] is None}
        for name, value in ("id", "old"), ("arn", "arn:aws:x:us-east-1:123456789012:x/old"):
            if name in prior and prior[name] is None:
                prior[name] = value
        configuration = self.samples.build(self.block, self.needed | new)
        planned = self.provider.plan(
            self.type_name, prior, proposed(self.block, prior, configuration), configuration
        )

        def differs(path: ArgumentPath) -> bool:
            return bool(values_at(prior, path) != values_at(planned.values, path))

        # Terraform ignores a forcing path whose value stays.
        forced = [path for path in planned.requires_replace if path != ("id",) and differs(path)]
        if not forced:
            self.recomputed.update(
                name
                for name, value in planned.values.items()
                if value == UNKNOWN and configuration[name] is None and name != "tags_all"
            )

        def effect(path: ArgumentPath) -> str:
            if any(overlaps(path, it) for it in forced):
                return REPLACES
            return UPDATES if differs(path) else NOTHING

        return effect

    def edit(self, argument: Argument, move: str, sample: Callable[[Argument, int], Any]) -> Any:
        """The old and the new value for a move, or None where there is no such move."""
        first, second, third = (sample(argument, variant) for variant in range(3))
        edits: dict[str, tuple[Any, Any]] = {}
        if first != second:
            edits |= {"change": (first, second), "back": (second, first)}
        if not argument.is_required:
            edits |= {"set": (None, second), "unset": (second, None)}
        if argument.shape == "value":
            edits["pending"] = (first, UNKNOWN)
        elif argument.takes_several and first != second:
            edits |= {"grow": (first, first + second), "shrink": (first + second, first)}
            if argument.block is None:
                edits["swap"] = (first, second)
                edits["unknown"] = (first, UNKNOWN)
                edits["pending"] = (first + second, [*first, UNKNOWN])
                if third != second:
                    edits["change"] = (first + second, first + third)
                    edits["back"] = (first + third, first + second)
        return edits.get(move)

    def try_move(self, group: list[Argument], move: str, context: Settings) -> dict[Any, str]:
        """What one move does to each argument.

        Most arguments replace nothing, so they are moved together. One that seems to replace, or
        to do nothing, may owe that to another, and is moved again alone.
        """
        group = [it for it in group if self.edit(it, move, self.samples.full)]
        if len(group) <= 1:
            return {it.path: self.try_alone(it, move, context) for it in group}
        edits = {it.path: self.edit(it, move, self.samples.full) for it in group}
        try:
            effect = self.effects(
                context | {path: old for path, (old, _) in edits.items()},
                context | {path: new for path, (_, new) in edits.items()},
            )
        except Refused as refusal:
            self.count_crash(refusal)
            half = len(group) // 2
            results = self.try_move(group[:half], move, context)
            return results | self.try_move(group[half:], move, context)
        results = {}
        for argument in group:
            is_kept = move == "unset" and argument.schema.get("computed")
            result = effect(argument.path)
            if result == REPLACES or (result == NOTHING and not is_kept):
                result = self.try_alone(argument, move, context)
            results[argument.path] = result
        return results

    def try_alone(self, argument: Argument, move: str, context: Settings) -> str:
        samplers = [self.samples.full]
        if argument.block is not None:
            # Whether a block may come and go is a question about the block, not its content.
            samplers.insert(1 if move in ("change", "back") else 0, self.samples.sparse)
        for sample in samplers:
            if not (edit := self.edit(argument, move, sample)):
                continue
            old, new = (context | {argument.path: value} for value in edit)
            try:
                return self.effects(old, new)(argument.path)
            except Refused as refusal:
                self.count_crash(refusal)
        return UNTOLD

    def count_crash(self, refusal: Refused) -> None:
        self.crashes += isinstance(refusal, Crashed)
        if self.crashes > MOST_CRASHES:
            raise RuntimeError("the provider keeps crashing")

    def letters(self, group: list[Argument], context: Settings) -> dict[ArgumentPath, str]:
        results = {move: self.try_move(group, move, context) for move in (*MOVES, "back")}
        letters = {}
        for argument in group:
            found = {move: results[move].get(argument.path, NOT_APPLICABLE) for move in results}
            # Then it depends on the values, as when a size may grow but not shrink.
            if found["change"] != found["back"] or found["change"] == NOTHING:
                found["change"] = UNTOLD
            letters[argument.path] = "".join(found[move] for move in MOVES)
        return letters

    def default(self, argument: Argument, siblings: list[Argument]) -> str:
        names = {it.path[-1] for it in siblings}
        name = argument.path[-1]
        if f"{name}_prefix" in names or (name == "bucket" and "bucket_prefix" in names):
            return "generated"
        # A prefix is computed only in that it is read back from a generated name.
        if name.endswith("_prefix") and name.removesuffix("_prefix") in names:
            return ""
        if argument.is_required or "block" in argument.schema:
            return ""
        try:
            value = values_at(self.create({argument.path: None}), argument.path)
        except Refused:
            value = UNKNOWN if argument.schema.get("computed") else None
        for _ in argument.path[1:]:
            value = value[0] if isinstance(value, list) and value else value
        if value == UNKNOWN or (value is None and argument.schema.get("computed")):
            return "computed"
        return "" if settled(value) in (None, "", [], {}) else json.dumps(settled(value))

    def rows(self, group: list[Argument]) -> Iterator[list[str]]:
        usual = self.letters(group, {})
        others = []
        for context in self.contexts:
            [(path, value)] = context.items()
            free = [it for it in group if not overlaps(it.path, path)]
            condition = f"{'.'.join(path)}={json.dumps(value)}"
            others.append((condition, self.letters(free, context)))
        for argument in sorted(group, key=lambda it: it.path):
            letters = usual[argument.path]
            default = "secret" if argument.schema.get("sensitive") else ""
            default = default or self.default(argument, group)
            inner = []
            if argument.block and letters[0] != UPDATES and len(argument.path) < DEPTH:
                inner = list(self.rows(argument.children()))
                seen = set(letters).union(*(row[2] for row in inner))
                # The samples of the whole block were refused, but its parts all update in place.
                if REPLACES not in seen and UPDATES in seen:
                    letters, inner = letters.replace(UNTOLD, UPDATES), []
            row = [".".join(argument.path), argument.shape, letters, default]
            # A condition matters where it decides between replacing and updating.
            conditional = [
                [*row[:2], found[argument.path], default, condition]
                for condition, found in others
                if any(
                    {ours, theirs} == {REPLACES, UPDATES}
                    for ours, theirs in zip(letters, found.get(argument.path, letters), strict=True)
                )
            ]
            is_plain = argument.shape in ("value", "map") and set(letters) <= {"u", "."}
            if conditional or default or not is_plain:
                yield from [*conditional, row, *inner]

    def section(self) -> str:
        self.learn_enumerations()
        # Where nothing can be planned, every row would be untold.
        self.create({})
        untried = UNTRIED.get(self.type_name, set())
        rows = list(self.rows([it for it in arguments(self.block) if it.path[0] not in untried]))
        for argument in arguments(self.block):
            if argument.path[0] in untried:
                rows.append([argument.path[0], argument.shape, UNTOLD * len(MOVES)])
        configurable = {it.path[0] for it in arguments(self.block)}
        rows += [[name, "result"] for name in sorted(self.recomputed - configurable)]
        return "".join("\t".join(row).rstrip("\t") + "\n" for row in rows)


def catalog_types() -> set[str]:
    return {
        name
        for path in Path("rules/catalog").glob("*.toml")
        for first, entry in tomllib.loads(path.read_text()).get("types", {}).items()
        for name in (first, *entry.get("aliases", []))
    }


def read_table() -> dict[str, str]:
    text = TABLE.read_text() if TABLE.exists() else ""
    _, *parts = re.split(r"\n\[(\w+)\]\n", text)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("provider", type=Path)
    parser.add_argument("schema", type=Path)
    parser.add_argument("types", nargs="*")
    options = parser.parse_args()
    schemas = json.loads(options.schema.read_text())["provider_schemas"]
    schema = next(it for name, it in schemas.items() if name.endswith("/aws"))
    sections = read_table()
    missing = (catalog_types() | OTHER_TYPES) & schema["resource_schemas"].keys()
    provider = Provider(options.provider, schema)
    try:
        for type_name in options.types or sorted(missing - sections.keys()):
            try:
                sections[type_name] = Probe(provider, type_name).section()
            except (Refused, RuntimeError) as error:
                print(f"{type_name} needs an entry in HINTS: {error!r}", file=sys.stderr)
                continue
            # After each type, so that an interrupted run can go on where it stopped.
            body = "".join(f"\n[{name}]\n{rows}" for name, rows in sorted(sections.items()))
            TABLE.write_text(HEADER.format(binary=options.provider.name) + body)
    finally:
        provider.stop()


if __name__ == "__main__":
    main()
