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


def record(summary: str, types: dict[str, str]) -> dict[str, object]:
    entities = [{"name": name, "type": kind} for name, kind in types.items()]
    return {"entities": entities, "summary": summary}


job = Job(
    "news",
    News,
    instructions=(
        "Find the proper names in a news text: the names of people, organizations, places and "
        "products. Copy each name once, exactly as written, without titles. Many texts have one "
        "name or none. Then summarise the text."
    ),
    warnings=[no_entities, long_summary],
    on_ungrounded="drop",
    examples=[
        (
            "Prices rose by 4% in March, and the government expects 9,000 workers to ask for more.",
            record("Prices rose by 4%.", {}),
        ),
        (
            "1998年，林知远创办了星澜科技，公司后来成为当地最大的手机制造商。",
            record("林知远创办了公司。", {"林知远": "person", "星澜科技": "organization"}),
        ),
        (
            "“We were lucky that the roof held,” Mr Okwell told reporters after the storm.",
            record("The roof survived a storm.", {"Okwell": "person"}),
        ),
        (
            "導演瑪拉·索恩（Mara Thorne）在5月3日的記者會上說，她的新電影已經完成。",
            record("新電影已經完成。", {"瑪拉·索恩": "person", "Mara Thorne": "person"}),
        ),
        (
            "Demand for bicycles such as the Zephyr 3 has doubled in Canada, according to Quillon.",
            record(
                "Demand for bicycles has doubled.",
                {"Zephyr 3": "product", "Canada": "location", "Quillon": "organization"},
            ),
        ),
        ("專家認為，政府的這項政策在2030年之前不會改變。", record("政策不會改變。", {})),
        (
            "这种鸟类主要生活在云南的森林和湿地，以昆虫为食。",
            record("这种鸟生活在云南。", {"云南": "location"}),
        ),
        (
            "青禾大學的研究人員發現，日本的老年人口正在快速增加。",
            record("老年人口正在增加。", {"青禾大學": "organization", "日本": "location"}),
        ),
        (
            "The drought has ruined farms and emptied rivers across Africa since 2021.",
            record("A drought has ruined farms.", {"Africa": "location"}),
        ),
        (
            "Norvale Energy will close its oldest plant in Portugal, chief Ilsa Brandvold said.",
            record(
                "Norvale Energy will close a plant.",
                {
                    "Norvale Energy": "organization",
                    "Portugal": "location",
                    "Ilsa Brandvold": "person",
                },
            ),
        ),
    ],
)
