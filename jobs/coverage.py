"""Who and what is in a news item, and whether the item is good or bad news for each."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from pipeline import Grounded, Job, Mentions


class Entity(BaseModel, extra="forbid"):
    name: Annotated[str, Grounded()] = Field(description="Exactly as the text writes it")
    type: Literal["person", "organization", "location", "product", "other"]
    sentiment: Literal["positive", "neutral", "negative"] = Field(
        description="How the text reflects on this entity, whatever its overall tone"
    )
    aliases: Annotated[list[str], Grounded()] = Field([], description="Its other names in the text")
    mentions: Annotated[int, Mentions()]


class Coverage(BaseModel, extra="forbid"):
    entities: list[Entity]


def record(*entities: tuple[str, str, str]) -> dict[str, object]:
    keys = ("name", "type", "sentiment")
    return {"entities": [dict(zip(keys, each, strict=True)) for each in entities]}


job = Job(
    "coverage",
    Coverage,
    instructions=(
        "Find the people, organizations, places and products that a news text names, in English "
        "or Chinese. Copy each name once, exactly as written, without titles. Say for each whether "
        "the text is good news for it (positive) or bad (negative). Use neutral for one that is "
        "only mentioned or quoted."
    ),
    on_ungrounded="drop",
    examples=[
        ("Prices rose by 4% in March, and more workers are asking for a rise.", record()),
        (
            "星澜科技因电池缺陷召回十万部手机，竞争对手青禾电子的股价随即大涨。",
            record(
                ("星澜科技", "organization", "negative"), ("青禾电子", "organization", "positive")
            ),
        ),
        (
            "Norvale Energy doubled its profit, while Quillon was fined for a spill in Portugal.",
            record(
                ("Norvale Energy", "organization", "positive"),
                ("Quillon", "organization", "negative"),
                ("Portugal", "location", "neutral"),
            ),
        ),
        (
            "分析师林知远表示，岚桥物流今年的订单创下新高。",
            record(("林知远", "person", "neutral"), ("岚桥物流", "organization", "positive")),
        ),
        (
            "Sales of the Zephyr 3 have collapsed, said analyst Ilsa Brandvold.",
            record(("Zephyr 3", "product", "negative"), ("Ilsa Brandvold", "person", "neutral")),
        ),
    ],
)
