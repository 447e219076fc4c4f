"""Short ways to read a file that a test has just written."""

from pipeline.intake.inputs import read_inputs
from pipeline.options.sections import ReadOptions


def read(path, content=None, **options):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return list(read_inputs([path], ReadOptions(**options)))


def documents(rows):
    return [(row.id, row.text) for row in rows if row.problem is None]


def problems(rows):
    return {row.number: row.problem for row in rows if row.problem}
