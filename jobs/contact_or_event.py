"""A union: the model picks one kind of record, and the record's `kind` says which."""

import datetime

from pydantic import BaseModel, Field

from pipeline import Job


class Contact(BaseModel, extra="forbid"):
    """How to reach one person."""

    name: str
    email: str | None = None
    phone: str | None = None


class Event(BaseModel, extra="forbid"):
    """Something that is going to take place."""

    title: str
    date: datetime.date | None = Field(default=None, description="If the text gives the year too")
    place: str | None = None


class Neither(BaseModel, extra="forbid"):
    """The text gives no contact and no event."""


job = Job(
    "contact_or_event",
    Contact | Event | Neither,
    instructions="Read one short message, and record the contact or the event that it gives.",
    examples=[
        (
            "For invoices, write to Ilsa Brindlewick at ilsa@example.com.",
            Contact(name="Ilsa Brindlewick", email="ilsa@example.com"),
        ),
        (
            "The seed swap is on 14 March 2027, in the old mill.",
            Event(title="Seed swap", date=datetime.date(2027, 3, 14), place="the old mill"),
        ),
    ],
)
