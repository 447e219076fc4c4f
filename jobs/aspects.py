"""What a review praises or blames, each with a sentiment and the words that say so."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from pipeline import Grounded, Job


class Aspect(BaseModel, extra="forbid"):
    quote: Annotated[str, Grounded()] = Field(description="The opinion, exactly as written")
    aspect: str = Field(description="What it is about, in a word or two of the review's language")
    sentiment: Literal["positive", "neutral", "negative"]


class Aspects(BaseModel, extra="forbid"):
    aspects: list[Aspect]


def record(*aspects: tuple[str, str, str]) -> dict[str, object]:
    return {"aspects": [dict(zip(Aspect.model_fields, each, strict=True)) for each in aspects]}


job = Job(
    "aspects",
    Aspects,
    instructions=(
        "List each thing that the review, in English or Chinese, praises or blames. Copy the few "
        "words that give the opinion exactly, and name the thing in general terms, such as "
        "delivery, price or 服务. Use neutral where the opinion is lukewarm or mixed. "
        "Leave out what is only mentioned."
    ),
    examples=[
        ("Does the desk lamp come in black?", record()),
        (
            "菜的味道很好，就是上菜太慢，价格还算一般。",
            record(
                ("味道很好", "味道", "positive"),
                ("上菜太慢", "上菜速度", "negative"),
                ("价格还算一般", "价格", "neutral"),
            ),
        ),
        (
            "The screen is gorgeous, but the battery dies by noon.",
            record(
                ("screen is gorgeous", "screen", "positive"),
                ("battery dies by noon", "battery", "negative"),
            ),
        ),
        (
            "上周买的，箱子压扁了，不过客服很耐心。",
            record(("箱子压扁了", "包装", "negative"), ("客服很耐心", "客服", "positive")),
        ),
        (
            "I ordered on Monday and it came two weeks late.",
            record(("came two weeks late", "delivery", "negative")),
        ),
    ],
)
