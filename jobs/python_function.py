"""A code field: asked for in a fence, stored without it, and syntax-checked. It is never run."""

import ast
from typing import Annotated

from pydantic import BaseModel, Field

from pipeline import Code, Job


class Function(BaseModel, extra="forbid"):
    name: str = Field(description="The function's name")
    code: Annotated[str, Code("python")] = Field(description="Its definition, with any imports")


def defines_its_name(function: Function, text: str) -> str | None:
    statements = ast.parse(function.code).body
    names = [s.name for s in statements if isinstance(s, ast.FunctionDef | ast.AsyncFunctionDef)]
    return None if function.name in names else f"The code does not define {function.name}."


job = Job(
    "python_function",
    Function,
    instructions="The document describes a calculation. Write it as one Python function.",
    examples=[
        (
            "Postage is 3.50, and free from an order of 40.",
            Function(
                name="postage", code="def postage(total):\n    return 0 if total >= 40 else 3.5"
            ),
        ),
    ],
    checks=[defines_its_name],
)
