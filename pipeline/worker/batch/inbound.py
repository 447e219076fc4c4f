"""Keeping a batch's results on temporary disk, and answering each request from them once."""

import pickle
import sqlite3
from contextlib import closing

from pipeline.errors import Stopped
from pipeline.extraction.attempts import Attempt
from pipeline.extraction.messages import Reply
from pipeline.extraction.steps import CallModel
from pipeline.providers.response import Fault, Remedy, Response
from pipeline.store.queue.batches import Batch
from pipeline.worker.batch.carrier import BatchCarrier, Deferred
from pipeline.worker.calling.calls import attempt_from
from pipeline.worker.calling.route import PASSING, Route
from pipeline.worker.journal import Conversation
from pipeline.worker.session import Session

_ERRORS_TO_FAIL = 3
_FEW_REQUESTS = 10


class Inbound(BatchCarrier):
    def __init__(self, batch: Batch, route: Route, session: Session, was_well: bool) -> None:
        """`was_well` says that the model has lately answered this job."""
        super().__init__(batch, route, session)
        self.replies = 0
        self.cost = 0.0
        self.is_fruitless = True
        """Every request would be sent again just as it was."""
        self.last_fault: Fault | None = None
        self.reason_to_stop: Stopped | None = None
        self._was_well = was_well
        self._store = self._resources.enter_context(closing(sqlite3.connect("")))
        self._store.execute("CREATE TABLE results (id TEXT PRIMARY KEY, response BLOB)")

    def add(self, custom_id: str, response: Response) -> None:
        row = (custom_id, pickle.dumps(response))
        if not self._store.execute("INSERT OR IGNORE INTO results VALUES (?, ?)", row).rowcount:
            return
        if response.usage:
            self.cost += self.route.endpoint.cost(response.usage, batch=True) or 0
        if isinstance(result := response.result, Reply):
            self.replies += 1
        else:
            self.last_fault = result
        self.is_fruitless &= isinstance(result, Fault) and result.remedy in (
            *PASSING,
            Remedy.RESEND,
        )

    async def call(self, step: CallModel, conversation: Conversation) -> None:
        response = self._take(self._custom_id(step, conversation))
        part, route = conversation.part, self.route
        attempt = attempt_from(step, part, route.endpoint, response, self.batch.id)
        try:
            if isinstance(response.result, Reply):
                route.selector(part.job).note_reply(attempt)
            else:
                self._weigh(response.result, attempt, conversation)
        except Stopped as reason:  # The rest of the batch is paid for, so it is read first.
            self.reason_to_stop = self.reason_to_stop or reason
        conversation.add(attempt)

    def _take(self, custom_id: str) -> Response:
        take = "DELETE FROM results WHERE id = ? RETURNING response"
        if not (found := self._store.execute(take, (custom_id,)).fetchall()):
            raise Deferred
        response: Response = pickle.loads(found[0][0])
        return response

    def _weigh(self, fault: Fault, attempt: Attempt, conversation: Conversation) -> None:
        """Is the document to blame? Only replies to others can show that it is."""
        if fault.remedy is Remedy.STEP_DOWN:
            self.route.selector(conversation.part.job).note_rejection(
                attempt.strategy, fault.message
            )
        elif fault.remedy is Remedy.STOP:
            raise Stopped(fault.code, fault.message)
        elif fault.code == "request_rejected":
            if not (self.replies or (self._was_well and self.batch.requests <= _FEW_REQUESTS)):
                attempt.verdict.outcome = "transport_error"
                raise rejected(fault.message)
        elif fault.remedy is Remedy.RETRY and (self.replies or self._was_well):
            errors = [earlier.verdict.error for earlier in conversation.attempts]
            if sum(e is not None and e.code == fault.code for e in errors) + 1 >= _ERRORS_TO_FAIL:
                attempt.verdict.outcome = "rejected"


def rejected(reason: str) -> Stopped:
    return Stopped("batch_rejected", f"The provider rejected the batch. {reason.rstrip('.')}.")
