"""What users have been told, against which the database and the provider's log are held."""

from collections import Counter, defaultdict
from typing import NamedTuple

from tests.support.helpers import assert_consistent, column, sql


class Told(NamedTuple):
    """About one document. None in its place says that there is no such document."""

    text: str
    resolved: str | None = None


class Payment(NamedTuple):
    process: str
    version: str
    text: str


class Oracle:
    def __init__(self, db):
        self._db = db
        self._possible = defaultdict(lambda: {None})
        self._asked_again = Counter()
        self._retired_at = {}

    @property
    def documents(self):
        """Those that are sure to exist, in a state that is sure."""
        sure = {id: next(iter(may)) for id, may in self._possible.items() if len(may) == 1}
        return {id: told for id, told in sure.items() if told}

    def acknowledge(self, changes):
        self._possible.update({id: {told} for id, told in changes.items()})
        self._want(changes)

    def doubt(self, changes):
        """A command was killed, so each of its changes may or may not have been made."""
        for id, told in changes.items():
            self._possible[id].add(told)
        self._want(changes)

    def _want(self, changes):
        """A row that returns to its source may be asked about again, under a new version."""
        for told in filter(None, changes.values()):
            if not told.resolved:
                self._retired_at.pop(told.text, None)

    def ask_again(self, version, texts):
        self._asked_again.update((version, text) for text in texts)

    def check_documents(self, payments, withdrawable):
        """Call this while no command runs. What was in doubt is sure afterwards."""
        assert_consistent(self._db)
        people = dict(sql(self._db, f"{_RECORDS} WHERE extracted_by = 'person'"))
        stored = {
            id: Told(text, people[id] if is_resolved else None)
            for id, text, is_resolved in sql(self._db, _DOCUMENTS)
        }
        for id in stored.keys() | self._possible.keys():
            found, possible = stored.get(id), self._possible[id]
            assert found in possible, f"Undone: {id} is {found}, and its user was told {possible}."
            self._possible[id] = {found}
        wanted = {told.text for told in stored.values() if not told.resolved}
        for number, (_, _, text) in enumerate(payments):
            assert number < self._retired_at.get(text, len(payments)), f"Sent unwanted: {text}."
        for text in {payment.text for payment in payments} - wanted:
            self._retired_at.setdefault(text, len(payments))
        for key, table, kept in (
            ("document_id", "records", ()),
            ("document_id", "earlier_texts", withdrawable),
            ("id", "documents", withdrawable),
        ):
            left = {*column(self._db, f"SELECT {key} FROM pipeline_{table}")} - {*stored, *kept}
            assert not left, f"Not forgotten: {left} in {table}."
        for id, said in sql(self._db, f"{_RECORDS} WHERE document_id IN ({_FAILED})"):
            assert said.endswith(f" {stored[id].text}"), f"Stale: {id} failed, and shows {said}."

    def check_payments(self, payments, killed, most_in_hand):
        """Returns how many calls were repeated, which only those of a killed process may be."""
        payers, lost, repeated = defaultdict(list), Counter(), 0
        for process, *work in payments:
            payers[tuple(work)].append(process)
        for work, processes in payers.items():
            excess = len(processes) - 1 - self._asked_again[work]
            excused = [process for process in processes[:-1] if process in killed]
            assert excess <= len(excused), f"Paid again: {work}, by {processes}."
            repeated += max(0, excess)
            if excess == len(excused):
                lost.update(excused)
        assert all(lost[process] <= most_in_hand for process in killed), f"Paid again: {lost}."
        return repeated

    def check_records(self, version, is_answerable):
        """Once all work is done, each document has its record or its failure."""
        records = dict(sql(self._db, _RECORDS))
        states = dict(sql(self._db, "SELECT document_id, state FROM pipeline_document_states"))
        for id, (text, resolved) in self.documents.items():
            if resolved or is_answerable(text):
                found = states[id], records.get(id)
                assert found == ("succeeded", resolved or f"{version} {text}"), (id, found)
            else:
                assert states[id] == "failed", id


_DOCUMENTS = "SELECT id, text, resolved FROM pipeline_documents WHERE task_id <> 0"
_FAILED = "SELECT document_id FROM pipeline_document_states WHERE state = 'failed'"
_RECORDS = "SELECT document_id, said FROM extracted_echo"
