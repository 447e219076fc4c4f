"""Finding the best strategy that an endpoint honours for a job."""

import logging
from typing import Literal

from pipeline.errors import Stopped, UsageError
from pipeline.extraction.attempts import Attempt
from pipeline.extraction.job.job import CompiledJob
from pipeline.extraction.messages import Strategy
from pipeline.extraction.prompts import prompt_for
from pipeline.extraction.steps import ignores_strategy
from pipeline.providers.endpoint import Endpoint

log = logging.getLogger("pipeline")

_IGNORED_TO_STEP_DOWN = 2
_IGNORED_TO_STOP = 10


class StrategySelector:
    """Starts at the best strategy, and steps down when the endpoint rejects or ignores it."""

    def __init__(
        self, endpoint: Endpoint, job: CompiledJob, asked: Strategy | Literal["auto"]
    ) -> None:
        named = None if asked == "auto" else asked
        self._model = endpoint.name
        self._is_named = named is not None and not job.is_text
        wanted = ("prompt",) if job.is_text else (named,) if named else endpoint.strategies
        reasons = {name: endpoint.unsupported(prompt_for(job, name)) for name in wanted}
        self._candidates: list[Strategy] = [name for name, reason in reasons.items() if not reason]
        if not self._candidates:
            raise UsageError(self._cannot_use(wanted[-1], str(reasons[wanted[-1]])))
        self._start_trial()

    def _start_trial(self) -> None:
        self.strategy = self._candidates[0]
        self.is_in_doubt = len(self._candidates) > 1
        """The strategy is a guess, which no reply has borne out yet."""
        self.is_decided = False
        """Calls go one at a time until the strategy is settled."""
        self._is_honoured, self._ignored = False, 0

    def has_proven(self, strategy: Strategy | None) -> bool:
        return self._is_honoured and strategy == self.strategy

    def note_reply(self, attempt: Attempt) -> None:
        if self._is_honoured or attempt.strategy != self.strategy:
            return
        if not ignores_strategy(attempt):
            self._is_honoured, self.is_decided, self.is_in_doubt = True, True, False
            return
        self._ignored += 1
        self.is_decided = self._is_named
        if self._ignored >= (_IGNORED_TO_STOP if self._is_named else _IGNORED_TO_STEP_DOWN):
            self.note_rejection(self.strategy, f"its first {self._ignored} replies ignored it")

    def note_rejection(self, strategy: Strategy | None, reason: str) -> None:
        """Step down from a rejected strategy. Raises Stopped if there is none to step down to."""
        if strategy != self.strategy:
            return
        if len(self._candidates) == 1:
            raise Stopped("strategy_rejected", self._cannot_use(self.strategy, reason))
        del self._candidates[0]
        self._start_trial()
        log.info(
            "%s: using the strategy %s, not %s (%s).", self._model, self.strategy, strategy, reason
        )

    def _cannot_use(self, strategy: Strategy, reason: str) -> str:
        remedy = "name another --strategy, or auto" if self._is_named else "use another --model"
        return f"{self._model} cannot use the strategy {strategy} ({reason.rstrip('.')}): {remedy}."
