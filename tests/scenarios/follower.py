"""A consumer that knows only the change feed, and follows it as docs/tables.md says."""

import json

from tests.support.helpers import sql

_VIEW = "SELECT document_id, said, shop, document_date, extracted_seq FROM extracted_echo"


class Follower:
    def __init__(self, folder, start):
        self._file, self._start = folder / "feed.jsonl", start
        self._copy = {}
        self.removals = 0

    def catch_up(self):
        """Call this at any time, whatever else is running."""
        after = max((row[-1] for row in self._copy.values()), default=0)
        for line in self._export("--after", after, "--no-text"):
            shop, day = map(line["columns"].get, ("shop", "document_date"))
            self._copy[line["id"]] = line["record"]["said"], shop, day, line["seq"]
        for line in self._export("--after", after, "--removed"):
            self.removals += self._copy.pop(line["id"], None) is not None

    def check(self, db):
        """Call this while no command runs."""
        self.catch_up()
        view = {id: (said, shop, str(day), seq) for id, said, shop, day, seq in sql(db, _VIEW)}
        differing = view.items() ^ self._copy.items()
        assert not differing, f"The feed and the view differ in {sorted(differing)}."

    def _export(self, *arguments):
        self._start("export", "echo", "-o", self._file, *arguments).ends_with(0)
        return map(json.loads, self._file.read_text().splitlines())
