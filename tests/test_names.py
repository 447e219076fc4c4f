import ast
from collections import Counter
from pathlib import Path

import pipeline


def types_in(path):
    for node in ast.parse(path.read_text(encoding="utf-8")).body:
        if isinstance(node, ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.AnnAssign) and ast.unparse(node.annotation) == "TypeAlias":
            yield node.target.id


def test_no_two_shared_types_have_one_name():
    files = Path(pipeline.__file__).parent.rglob("*.py")
    names = Counter(name for path in files for name in types_in(path) if name[0] != "_")
    assert "Pipeline" in names
    assert [name for name, count in names.items() if count > 1] == []


def test_no_two_modules_outside_the_command_line_have_one_name():
    root = Path(pipeline.__file__).parent
    names = Counter(path.stem for path in root.rglob("*.py") if root / "cli" not in path.parents)
    assert [name for name, count in names.items() if count > 1] == ["__init__"]
