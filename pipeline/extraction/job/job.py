"""The public `Job`."""

from dataclasses import dataclass, field

from pipeline.errors import ContractError, UsageError
from pipeline.extraction.grounding.spans import ground
from pipeline.extraction.job.compiled import CompiledJob
from pipeline.extraction.job.definition import Definition


@dataclass(frozen=True, eq=False)
class Job(Definition):
    """What to extract. All of it is checked on creation, the examples included."""

    _rules: CompiledJob = field(init=False, repr=False)

    def __post_init__(self) -> None:
        rules = CompiledJob(self)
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


def compiled_job(job: Job) -> CompiledJob:
    if not isinstance(job, Job):
        raise UsageError(f"Expected a Job, not {job!r}: make one with Job(…) or load_job(…).")
    return job._rules
