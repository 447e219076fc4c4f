"""Sentiment and issues in customer feedback. Copy this file to start a job of your own."""

from typing import Literal

from pydantic import BaseModel, Field

from pipeline import Job


class Feedback(BaseModel, extra="forbid"):
    sentiment: Literal["positive", "neutral", "negative"]
    key_issues: list[str] = Field(description="The problems raised, in the customer's language")
    product: str | None = Field(default=None, description="The product, if the customer names one")
    customer_priority: Literal["low", "medium", "high"] | None = None
    requires_followup: bool = Field(description="Whether someone should contact the customer")


job = Job(
    "feedback",
    Feedback,
    instructions="Analyse one piece of customer feedback.",
    examples=[
        (
            "The kettle started leaking after a week. I want my money back.",
            Feedback(
                sentiment="negative",
                key_issues=["leaks after a week"],
                product="kettle",
                customer_priority="high",
                requires_followup=True,
            ),
        ),
        (
            "很好吃，送得也快。",
            Feedback(sentiment="positive", key_issues=[], requires_followup=False),
        ),
    ],
)
