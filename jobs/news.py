"""Entities and a short summary of a news item. Code counts the mentions and tells the language."""

import re
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from pipeline import Computed, Grounded, Job, Mentions


def language_of(text: str) -> str:
    chinese_characters = len(re.findall(r"[\u4e00-\u9fff]", text))
    english_words = len(re.findall(r"[A-Za-z]+", text))
    return "zh" if chinese_characters > english_words else "en"


class Entity(BaseModel, extra="forbid"):
    name: Annotated[str, Grounded()] = Field(description="Exactly as the text writes it")
    type: Literal["person", "organization", "location", "product", "other"]
    aliases: Annotated[list[str], Grounded()] = Field([], description="Its other names in the text")
    mentions: Annotated[int, Mentions()]


class News(BaseModel, extra="forbid"):
    entities: list[Entity]
    summary: str = Field(description="One short sentence, in the text's language")
    language: Annotated[str, Computed(language_of)]


def no_entities(news: News, text: str) -> str | None:
    return None if news.entities else "No entities were found."


def long_summary(news: News, text: str) -> str | None:
    if news.language == "zh":
        return "The summary is over 50 characters." if len(news.summary) > 50 else None
    return "The summary is over 30 words." if len(news.summary.split()) > 30 else None


job = Job(
    "news",
    News,
    instructions="List the named entities in one news item, and summarise it.",
    examples=[
        (
            "Harbor Foods will open a plant in Leeds next spring.",
            {
                "entities": [
                    {"name": "Harbor Foods", "type": "organization"},
                    {"name": "Leeds", "type": "location"},
                ],
                "summary": "Harbor Foods plans a plant in Leeds.",
            },
        ),
    ],
    warnings=[no_entities, long_summary],
    on_ungrounded="drop",
)
