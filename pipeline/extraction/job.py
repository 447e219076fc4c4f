"""The public `Job`."""

from dataclasses import dataclass, field

from pipeline.errors import ContractError, UsageError
from pipeline.extraction.definition import Definition
from pipeline.extraction.grounding import ground
from pipeline.extraction.rules import Rules


@dataclass(frozen=True, eq=False)
class Job(Definition):
    """What to extract. All of it is checked on creation, the examples included."""

    _rules: Rules = field(init=False, repr=False)

    def __post_init__(self) -> None:
        rules = Rules(self)
        object.__setattr__(self, "_rules", rules)
        for number, (text, written) in enumerate(rules.examples, start=1):
            try:
                record = rules.contract.complete(written, text)
                ground(record, text, rules.marks(record), "repair")
            except ContractError as error:
                problems = "; ".join(map(str, error.issues))
                raise UsageError(
                    f"Correct example {number} of the job {self.name}: {problems}."
                ) from None

    @property
    def version(self) -> str:
        """A hash of the schema, instructions, examples and tools."""
        return self._rules.version


def rules_of(job: Job) -> Rules:
    if not isinstance(job, Job):
        raise UsageError(f"Expected a Job, not {job!r}: make one with Job(…) or load_job(…).")
    return job._rules
