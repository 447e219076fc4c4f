from typing import Annotated

import pytest
from pydantic import BaseModel

from pipeline import Code, ContractError
from pipeline.contract.forms import contract_for

SOURCE = 'def greet():\n    return "hello\\n"'


class Script(BaseModel):
    code: Annotated[str, Code()]
    query: Annotated[str, Code("sql")] | None = None


CONTRACT = contract_for(Script, "job")


def complaint(code):
    with pytest.raises(ContractError) as caught:
        CONTRACT.validate({"code": code}, "")
    assert caught.value.code == "syntax_error"
    return str(caught.value)


def test_the_model_is_asked_for_a_fence_and_examples_show_one():
    assert "```python" in CONTRACT.asked["properties"]["code"]["description"]
    assert CONTRACT.as_answer({"code": "x = 1"}) == {"code": "```python\nx = 1\n```"}


@pytest.mark.parametrize(
    "form", ["{}", "```python\n{}\n```", "```\n{}\n```", " ```py\r\n{}\r\n```\n", "````\n{}\n````"]
)
def test_code_is_stored_without_its_fence(form):
    assert CONTRACT.validate({"code": form.format(SOURCE)}, "")["code"] == SOURCE


def test_a_fence_inside_the_code_stays():
    source = 'HELP = """\n```\nrun\n```\n"""'
    assert CONTRACT.validate({"code": f"```python\n{source}\n```"}, "")["code"] == source


def test_a_syntax_error_shows_the_line_a_caret_and_a_hint():
    heading, line, caret, hint = complaint("x = 1\ny = = 2").splitlines()
    assert heading.startswith("/code: Syntax error on line 2")
    assert (line, caret) == ("    y = = 2", "        ^")
    assert "surplus backslashes" in hint


@pytest.mark.parametrize(
    "code",
    ["x = 1\\ny = 2", "```python\\nx = 1\\n```", 'print(\\"a\\")', "# Adds.\\ndef add(): pass"],
)
def test_over_escaped_code_is_never_accepted(code):
    assert "line 1" in complaint(code)


def test_code_is_not_run(tmp_path):
    trace = tmp_path / "trace"
    CONTRACT.validate({"code": f"open({str(trace)!r}, 'w')"}, "")
    assert not trace.exists()


def test_other_languages_are_unwrapped_but_not_checked():
    record = CONTRACT.validate({"code": "pass", "query": "```sql\nSELECT ((\n```"}, "")
    assert record["query"] == "SELECT (("
