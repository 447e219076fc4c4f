"""The id, severity and gist of a support ticket. An id that is not in the text gets a repair."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from pipeline import Grounded, Job


class Ticket(BaseModel, extra="forbid"):
    ticket_id: Annotated[str, Grounded()] = Field(pattern=r"^TCK-[0-9]{4,}$")
    severity: Literal["low", "medium", "high"]
    summary: str = Field(min_length=10, description="One sentence, in the ticket's language")


job = Job(
    "ticket",
    Ticket,
    instructions=(
        "Read one support ticket. Copy its id exactly. Severity is high when work has stopped, "
        "medium when it is hindered, and low for questions and blemishes."
    ),
    examples=[
        (
            "TCK-2041: since this morning nobody in the office can sign in.",
            Ticket(ticket_id="TCK-2041", severity="high", summary="Nobody can sign in."),
        ),
        (
            "工单 TCK-58310：导出报表很慢，要多试几次才能成功。",
            Ticket(ticket_id="TCK-58310", severity="medium", summary="导出报表很慢，需要重试。"),
        ),
        (
            "There is a typo on the help page, no hurry. Ref TCK-7726",
            Ticket(ticket_id="TCK-7726", severity="low", summary="The help page has a typo."),
        ),
    ],
)
