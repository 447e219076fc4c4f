"""Tools: look a customer up, thank them if they are a VIP, and report.

`python vip_thanks.py` makes a small `customers.db` in the current directory to try it on.
"""

import sqlite3
from contextlib import closing
from typing import Any, Literal

from pydantic import BaseModel, Field

from pipeline import Job, SideEffect

DATABASE = "customers.db"
SAMPLE = """
CREATE TABLE IF NOT EXISTS customers (
    id INTEGER PRIMARY KEY, name TEXT, email TEXT, tier TEXT, recent_activity TEXT, spending TEXT
);
CREATE TABLE IF NOT EXISTS outbox (customer_id INTEGER, email TEXT, message TEXT);
INSERT OR IGNORE INTO customers VALUES
    (1, 'Ilsa Brindlewick', 'ilsa@example.com', 'vip', 'Bought a telescope', 'high'),
    (2, 'Odo Quillfeather', 'odo@example.com', 'regular', 'Returned a kettle', 'low');
"""


class Report(BaseModel, extra="forbid"):
    name: str | None = Field(default=None, description="As the customer's record has it")
    tier: Literal["vip", "regular", "unknown"] = "unknown"
    recent_activity: str | None = None
    spending_level: Literal["low", "medium", "high", "unknown"] = "unknown"
    mail_sent: bool = False


def execute(sql: str, *values: object) -> list[dict[str, Any]]:
    with closing(sqlite3.connect(f"file:{DATABASE}?mode=rw", uri=True)) as database, database:
        database.row_factory = sqlite3.Row
        return [dict(row) for row in database.execute(sql, values)]


def find_customer(name: str) -> dict[str, Any] | str:
    """Look a customer up.

    Args:
        name: The customer's full name.
    """
    rows = execute("SELECT * FROM customers WHERE name = ? COLLATE NOCASE", name.strip())
    return rows[0] if rows else "There is no such customer."


def send_thanks(customer_id: int, message: str) -> str:
    """Send a thank-you mail to a VIP.

    Args:
        customer_id: The id that find_customer gave.
        message: Two or three friendly sentences.
    """
    # The rule is kept here, since a document can talk a model out of its instructions.
    vips = execute("SELECT email FROM customers WHERE id = ? AND tier = 'vip'", customer_id)
    if not vips:
        raise ValueError("Not sent: only a VIP gets a thank-you.")
    execute("INSERT INTO outbox VALUES (?, ?, ?)", customer_id, vips[0]["email"], message)
    return "Sent."


def mail_is_in_outbox(report: Report, text: str) -> str | None:
    sql = "SELECT 1 FROM outbox JOIN customers ON id = customer_id WHERE name = ? COLLATE NOCASE"
    mails = execute(sql, report.name)
    return "No mail was sent to this customer." if report.mail_sent and not mails else None


job = Job(
    "vip_thanks",
    Report,
    instructions=(
        "Look up the customer whom the document is about. Send a thank-you if they are a VIP, "
        "then report. If there is no such customer, or the document is about something else, "
        "send nothing and leave every field at its default."
    ),
    # Keyed by the customer alone: a repair may reword the message, and must not send it again.
    tools=[find_customer, SideEffect(send_thanks, key=["customer_id"])],
    checks=[mail_is_in_outbox],
)

if __name__ == "__main__":
    with closing(sqlite3.connect(DATABASE)) as sample:
        sample.executescript(SAMPLE)
