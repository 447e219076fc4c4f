"""The command that maps a field's values to themes or entities."""

from typing import Annotated

import typer

from pipeline.cli.arguments import JobName, job_name
from pipeline.cli.command import Keywords, opened
from pipeline.cli.output.terminal import Exit, print_result
from pipeline.display import counted, dollars
from pipeline.options.methods import GroupOptions
from pipeline.options.sections import CommonFlags


async def group(
    job: JobName,
    field: Annotated[
        str, typer.Argument(metavar="FIELD", help="Such as product or entities.name.")
    ],
    *,
    options: Annotated[Keywords, GroupOptions],
    common: CommonFlags,
) -> Exit:
    """Map each new value of a field to a theme or an entity, whose id never changes.

    The job remembers the settings, and `run` and `work` then keep the groups current.

    Examples:
      pipeline group feedback key_issues -o themes.xlsx
      pipeline group feedback key_issues --from themes.xlsx
      pipeline group news entities.name --model openai:gpt-6-luna
    """
    async with opened(common) as pipeline:
        done = await pipeline.group(job_name(job), field, **options)
    groups = counted(done.groups, "theme" if done.kind == "themes" else "name")
    lines = {
        f"{done.field}: {counted(done.values, 'value')}, {done.new:,} of them new; {groups}.": True,
        f"The sheet placed {counted(done.moved, 'value')} and renamed "
        f"{counted(done.renamed, 'group')}.": "from_" in options,
        f"No group yet for {counted(done.waiting, 'value')}.": done.waiting,
        f"{counted(done.calls, 'call')}, {dollars(done.cost)}.": done.calls,
        f"Wrote {options.get('output')}.": "output" in options and not done.stopped,
    }
    print_result(common, "\n".join(line for line, applies in lines.items() if applies), done)
    return Exit.STOPPED if done.stopped else Exit.DONE
