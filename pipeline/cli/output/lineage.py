"""One document's lineage on a terminal."""

import json
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.text import Text
from rich.tree import Tree

from pipeline.display import clipped, printable
from pipeline.measure.describing import attempt_facts, highlighted

if TYPE_CHECKING:
    from pipeline.api.results import Lineage, TaskLineage

_LONGEST_REPLY = 400
_DEEPEST_NESTING = 12


def print_lineage(lineage: "Lineage") -> None:
    console = Console(highlight=False, soft_wrap=True)
    by_person = ", resolved by a person" if lineage.resolved else ""
    console.print(_text(f"{lineage.id}: {lineage.state}{by_person}", "bold"))
    console.print(_marked(lineage.text, lineage.spans, in_colour=console.is_terminal))
    if lineage.record_is_of_earlier_text:
        console.print(_text("This record was made from an earlier text:", "yellow"))
    if lineage.record is not None:
        console.print(_text(json.dumps(lineage.record, ensure_ascii=False, indent=2)))
    for name, origin in lineage.origins.items():
        console.print(_text(f"{name}: {_origin(origin)}", "dim"))
    for warning in lineage.warnings:
        console.print(_text(f"warning: {warning['message']}", "yellow"))
    for task in lineage.tasks:
        console.print(_tree(task), soft_wrap=False)


def _origin(origin: dict[str, Any]) -> str:
    maker = {"person": "a person", "code": "code"}.get(origin["origin"]) or origin["model"]
    attempt = f", attempt #{origin['attempt_id']}" if "attempt_id" in origin else ""
    return f"from {maker}{attempt}, version {origin['job_version']}"


def _text(words: str, style: str = "") -> Text:
    return Text(printable(words), style)


def _marked(text: str, spans: list[Any], *, in_colour: bool) -> Text:
    marked = Text()
    for words, path in highlighted(text, spans):
        if path is None:
            marked += _text(words)
        else:
            marked += _text(words, "reverse") if in_colour else _text(f"⟦{words}⟧")
    return marked


def _tree(task: "TaskLineage") -> Tree:
    note = "current" if task.is_current else "earlier text" if task.is_earlier_text else "past"
    root = Tree(_text(f"task {task.id}, version {task.job_version}: {task.state} ({note})"))
    nodes: dict[int | None, tuple[Tree, int]] = {}
    for attempt in task.attempts:
        parent, depth = nodes.get(attempt["parent_id"], (root, 0))
        node = parent.add(_attempt(attempt))
        # A long run of retries goes on as a list, or it would leave the screen.
        nodes[attempt["id"]] = (node, depth + 1) if depth < _DEEPEST_NESTING else (parent, depth)
    for ending in sorted(task.results + task.failures, key=lambda ending: ending["round"]):
        parent, _ = nodes.get(ending["attempt_id"], (root, 0))
        if "code" in ending:
            parent.add(_text(f"round {ending['round']} failed: {ending['code']}", "red"))
        else:
            parent.add(_text(f"round {ending['round']}: record by {ending['model']}", "green"))
    return root


def _attempt(attempt: dict[str, Any]) -> Text:
    label = _text(f"#{attempt['id']} {attempt['reason']}: {attempt['outcome']}", "bold")
    lines = [label + _text(f" ({attempt_facts(attempt)})")]
    if reply := attempt["reply"]:
        lines.append(_text(clipped(reply, _LONGEST_REPLY), "dim"))
    if attempt["code"]:
        lines.append(_text(f"{attempt['code']}: {attempt['message']}", "red"))
    return Text("\n").join(lines)
