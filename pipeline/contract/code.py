"""Fields that hold source code. The code is parsed, never run."""

import ast
import re
import textwrap
import warnings

_FENCED = re.compile(r"(`{3,})[\w+#.-]*[ \t]*\r?\n(.*?)\r?\n?[ \t]*\1", re.DOTALL)
_FENCED_ON_ONE_LINE = re.compile(r"`{3,}[\w+#.-]*(\\+n.*?)`{3,}", re.DOTALL)
_BACKSLASH_HINT = (
    "Look for surplus backslashes: escape the code for JSON once, so that a line break is \\n "
    'and a quote is \\", never \\\\n or \\\\\\".'
)


def ask_for_fence(language: str) -> str:
    return f"Give the code as one fenced block: ```{language}, a line break, the code, then ```."


def unfence(text: str) -> str | None:
    """The code inside a fence that spans the whole text, or None if there is no such fence."""
    stripped = text.strip()
    fence = len(stripped) - len(stripped.lstrip("`"))
    if not 3 <= fence <= 10 or not stripped.endswith("`" * fence):
        return None
    if match := _FENCED.fullmatch(stripped):
        return match[2]
    # Over-escaped line breaks stay as they are, for the syntax check to point at.
    match = _FENCED_ON_ONE_LINE.fullmatch(stripped)
    return match[1] if match else None


def syntax_problem(source: str, language: str) -> str | None:
    if language.lower() not in ("python", "py"):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source)
    except SyntaxError as error:
        return _pointing_at(error.msg, error.text or "", error.lineno or 1, error.offset or 1)
    except (ValueError, RecursionError, MemoryError) as error:
        return f"Python cannot parse this code: {error}"
    # Over-escaped code that opens with a comment is one long comment, and that parses.
    if not module.body and "\\n" in source and "\n" not in source.strip():
        problem = "all of the code is inside this comment"
        return _pointing_at(problem, source.strip(), 1, source.strip().index("\\n") + 1)
    return None


def _pointing_at(problem: str, line: str, number: int, column: int) -> str:
    excerpt = textwrap.indent(f"{line.rstrip()}\n{'^':>{max(column, 1)}}", "    ")
    return f"Syntax error on line {number}: {problem}\n{excerpt}\n{_BACKSLASH_HINT}"
