"""Sentiment and issues in customer feedback. Copy this file to start a job of your own."""

import json
from typing import Literal

from pydantic import BaseModel, Field

from pipeline import Job
from pipeline.paths import JOBS

Sentiment = Literal["positive", "neutral", "negative"]
Priority = Literal["low", "medium", "high"]


class Feedback(BaseModel, extra="forbid"):
    sentiment: Sentiment
    key_issues: list[str] = Field(description="The problems raised, in the customer's language")
    product: str | None = Field(None, description="The product, if the customer names one")
    customer_priority: Priority | None = None
    requires_followup: bool = Field(description="Whether someone should contact the customer")


def record(
    sentiment: Sentiment,
    *issues: str,
    product: str | None = None,
    priority: Priority = "low",
    followup: bool = False,
) -> Feedback:
    return Feedback(
        sentiment=sentiment,
        key_issues=list(issues),
        product=product,
        customer_priority=priority,
        requires_followup=followup,
    )


def shipped_examples() -> list[tuple[str, dict[str, object]]]:
    """Some hundreds of model-labelled reviews. Each teaches only the fields that it has."""
    lines = (JOBS / "examples" / "feedback.jsonl").read_text(encoding="utf-8").splitlines()
    return [(row["text"], row["expected"]) for row in map(json.loads, lines)]


job = Job(
    "feedback",
    Feedback,
    instructions=(
        "Read the customer's feedback, in English or Chinese, and say whether the customer is "
        "satisfied (positive) or dissatisfied (negative). Use neutral when there is no opinion, "
        "or no side prevails. List the problems in the customer's own words. Priority is high "
        "when money, safety or keeping the customer is at stake."
    ),
    notes=(
        "Copy the product's name from the text, and give null if it names none. Priority is high "
        "for a danger to health, a wrong charge, a refund that is demanded or overdue, or a threat "
        "to cancel or to sue; medium for a fault, a delay or bad service; and otherwise low. A "
        "follow-up is required if the customer asks a question, wants something done, or has a "
        "problem that is still open or of high priority."
    ),
    grounded=["product"],
    local_examples=shipped_examples(),
    examples=[
        ("The kettle boils fast and looks great.", record("positive", product="kettle")),
        (
            "等了两个小时才送到，饭都凉了，太慢了。",
            record("negative", "太慢", "饭都凉了", priority="medium", followup=True),
        ),
        ("味道很好，分量足，送得也快。", record("positive")),
        (
            "You charged me twice for the router. I want my money back today.",
            record("negative", "charged twice", product="router", priority="high", followup=True),
        ),
        (
            "Does the desk lamp come in black?",
            record("neutral", product="desk lamp", followup=True),
        ),
        (
            "面条不好吃，又贵又少，不会再买了。",
            record("negative", "不好吃", "又贵又少", product="面条", priority="medium"),
        ),
        ("耳机挺不错的，就是有点贵，总体满意。", record("positive", "有点贵", product="耳机")),
        ("I expected more. The soup was bland.", record("negative", "bland", product="soup")),
        (
            "包装还行，但是少发了一件，客服态度很差。",
            record("negative", "少发了一件", "客服态度很差", priority="high", followup=True),
        ),
        ("师傅很热情，辛苦了，谢谢！", record("positive")),
    ],
)
