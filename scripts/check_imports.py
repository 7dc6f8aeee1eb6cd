"""Fails if Rust files import each other in a circle. Cargo already rules that out between crates."""

import graphlib
import re
import sys
from pathlib import Path

Module = tuple[str, ...]
ROOT = Path(__file__).resolve().parent.parent


def expand(tree: str) -> list[str]:
    """Turns `a::{b, c::{d}}` into `a::b` and `a::c::d`."""
    prefix, brace, rest = tree.strip().partition("{")
    if not brace:
        return [prefix] if prefix else []
    items, depth = [""], 0
    for character in rest[:-1]:
        depth += (character == "{") - (character == "}")
        if character == "," and depth == 0:
            items.append("")
        else:
            items[-1] += character
    return [prefix + path for item in items for path in expand(item)]


def absolute(path: str, module: Module) -> Module:
    parts = list(module)
    for part in path.split("::"):
        if part == "crate":
            parts = []
        elif part == "super":
            parts.pop()
        elif part != "self":
            parts.append(part)
    return tuple(parts)


def import_graph(source: Path) -> dict[Path, set[Path]]:
    """For each file, the files that define what it uses. Tests and re-exports do not count."""
    files: dict[Module, Path] = {}
    for file in source.rglob("*.rs"):
        module = file.relative_to(source).with_suffix("").parts
        if "tests" not in module and module != ("main",):
            files[module[:-1] if module[-1] in ("mod", "lib") else module] = file
    exports: dict[Module, Module] = {}
    uses: dict[Module, list[Module]] = {}
    for module, file in files.items():
        code = re.sub(r"//.*", "", file.read_text()).partition("#[cfg(test)]\nmod tests {")[0]
        statement = r"(pub(?:\(\w+\))? )?use ([^;]*);"
        body = re.sub(statement, "", code)
        paths = re.findall(r"(?<![\w:$])\w+(?:::\w+)+", body)
        for visibility, tree in re.findall(statement, code):
            for path, _, alias in (item.partition(" as ") for item in expand(tree)):
                name = alias or path.split("::")[-1]
                if visibility:
                    exports[(*module, name)] = absolute(path, module)
                if not visibility or re.search(rf"\b{name}\b", body):
                    paths.append(path)
        uses[module] = [absolute(path, module) for path in paths]

    def home(item: Module) -> Module:
        length = max(length for length in range(len(item) + 1) if item[:length] in files)
        target = exports.get(item[: length + 1])
        return home(target) if target else item[:length]

    return {
        files[module]: {files[home(item)] for item in uses[module]} - {files[module]}
        for module in files
    }


def main() -> int:
    circles = 0
    for source in [ROOT / "src", *sorted(ROOT.glob("crates/*/src"))]:
        graph = import_graph(source)
        while True:
            try:
                graphlib.TopologicalSorter(graph).prepare()
                break
            except graphlib.CycleError as error:
                circle: list[Path] = error.args[1][::-1]
                print(" -> ".join(str(file.relative_to(ROOT)) for file in circle))
                graph[circle[0]].remove(circle[1])
                circles += 1
    return 1 if circles else 0


if __name__ == "__main__":
    sys.exit(main())
