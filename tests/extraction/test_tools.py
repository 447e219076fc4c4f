import datetime
from typing import Annotated

import pytest
from pydantic import BaseModel, Field

from pipeline import Code, ContractError, Job, SideEffect, UsageError
from pipeline.extraction.attempts import History
from pipeline.extraction.job.job import compiled_job
from pipeline.extraction.job.tool_specs import Tool
from tests.extraction.driver import calling, drive, policy, scripted


class Forecast(BaseModel):
    degrees: int


def weather(town: str, day: datetime.date | None = None, hours: int = Field(6, ge=1)) -> str:
    """Tell the weather.

    Args:
        town: Where to look.
    """
    return f"Mild in {town}."


ASK = ("weather", {"town": "York"})
ANSWER = ("Forecast", {"degrees": 12})
JOB = Job("forecast", Forecast, tools=[weather], max_tool_steps=2)
BY_TOOL = policy(strategy="tool")


def test_a_tool_is_described_by_its_signature_and_docstring():
    spec = Tool(weather).spec
    assert (spec.name, spec.description) == ("weather", "Tell the weather.")
    assert spec.parameters["required"] == ["town"]
    assert spec.parameters["properties"]["town"] == {
        "type": "string",
        "description": "Where to look.",
    }
    assert spec.parameters["properties"]["hours"] == {"type": "integer", "default": 6, "minimum": 1}


def test_arguments_are_mended_and_arrive_as_their_own_types():
    tool = Tool(weather)
    arguments, mends = tool.read_arguments('{town: "York", "day": "2027-03-14"}', mend=True)
    assert mends == ("unquoted_keys",)
    assert tool.keywords(arguments) == {
        "town": "York",
        "day": datetime.date(2027, 3, 14),
        "hours": 6,
    }


@pytest.mark.parametrize("arguments", ["", '{"town": 1}', '{"town": "York", "hour": 1}'])
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(ContractError):
        Tool(weather).read_arguments(arguments, mend=True)


def test_parameters_may_be_code_and_have_any_name():
    def save(schema: Annotated[str, Code()], _draft: bool = False):
        pass

    tool = Tool(save)
    arguments = tool.read_arguments('{"schema": "```python\\nx = 1\\n```"}', mend=False).value
    assert tool.keywords(arguments) == {"schema": "x = 1", "_draft": False}
    with pytest.raises(ContractError, match="Syntax error on line 1"):
        tool.read_arguments('{"schema": "x ="}', mend=False)


def test_an_effect_is_known_by_its_key_arguments():
    def key(effect, arguments):
        tool = Tool(effect)
        return tool.effect_key(tool.read_arguments(arguments, mend=True).value)

    by_town, by_all = SideEffect(weather, key=["town"]), SideEffect(weather)
    york, longer = '{"town": "York"}', '{"town": "York", "hours": 9}'
    assert key(by_town, york) == key(by_town, longer) != key(by_town, '{"town": "Hull"}')
    assert key(by_all, york) == key(by_all, '{"hours": 6, "town": "York"}') != key(by_all, longer)


def spread(*towns):
    pass


def unresolved(town: "Town"):  # noqa: F821
    pass


@pytest.mark.parametrize(
    ("tools", "message"),
    [
        (["weather"], "must be a named function"),
        ([spread], "named parameters only"),
        ([unresolved], "annotations of the tool unresolved"),
        ([SideEffect(weather, key=["city"])], "has no parameter city"),
        ([weather, weather], "have one name"),
    ],
)
def test_a_tool_that_cannot_work_is_refused(tools, message):
    with pytest.raises(UsageError, match=message):
        Job("forecast", Forecast, tools=tools)


def test_the_answer_tool_gives_way_to_a_tool_of_its_name():
    job = Job("weather", {"type": "object"}, tools=[weather])
    assert list(compiled_job(job).answer_tools) == ["weather_2"]


def test_results_go_back_and_only_the_final_answer_is_parsed():
    both = calling(ASK, ("weather", {"town": "Hull"}))
    both.text = '{"degrees": 99}'
    run = drive(JOB, "York?", scripted(both, {"degrees": 12}))
    assert run.record == {"degrees": 12}
    assert [turn.content for turn in run.calls[1].messages[2:]] == [
        "Mild in York.",
        "Mild in Hull.",
    ]
    assert run.reasons[1] == ("main", "continue")


def test_an_answer_beside_a_tool_call_is_asked_for_again():
    hasty = calling(("Forecast", {"degrees": 99}), ASK)
    run = drive(JOB, "York?", scripted(hasty, calling(ANSWER)), BY_TOOL)
    assert run.record == {"degrees": 12}
    assert {turn.answers for turn in run.calls[1].messages[2:]} == set(hasty.tool_calls)


def test_an_interrupted_step_runs_only_the_tools_that_are_left():
    answers = scripted(calling(ASK, ("weather", {"town": "Hull"})), {"degrees": 12})
    attempts = drive(JOB, "York?", answers).history.attempts
    resumed = drive(JOB, "York?", scripted({"degrees": 12}), history=History(attempts[:2]))
    assert [a.tool_call.id for a in resumed.history.attempts if a.tool_call] == ["call_0", "call_1"]


def test_steps_are_bounded():
    run = drive(JOB, "York?", lambda call: calling(ASK))
    assert run.code == "tool_step_limit"
    assert sum(bool(attempt.tool_call) for attempt in run.history.attempts) == 2


def test_time_is_bounded():
    job = Job("forecast", Forecast, tools=[weather], max_tool_seconds=1.5)
    run = drive(job, "York?", lambda call: calling(ASK))
    assert (run.code, len(run.calls)) == ("tool_time_limit", 2)


def test_the_output_instruction_stands_last():
    run = drive(JOB, "York?", scripted(calling(ANSWER)), BY_TOOL)
    assert "Forecast" in run.calls[0].step.request.prompt.system.splitlines()[-1]
