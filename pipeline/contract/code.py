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
            ast.parse(source)
    except SyntaxError as error:
        line = (error.text or "").rstrip("\r\n")
        caret = " " * ((error.offset or 1) - 1) + "^"
        excerpt = textwrap.indent(f"{line}\n{caret}", "    ")
        return f"Syntax error on line {error.lineno}: {error.msg}\n{excerpt}\n{_BACKSLASH_HINT}"
    except (ValueError, RecursionError, MemoryError) as error:
        return f"Python cannot parse this code: {error}"
    return None
