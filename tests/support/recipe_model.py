"""The model and the encoder of the recipes, which know only the words of the samples."""

import re
from itertools import pairwise

PROBLEMS = {
    "leak": ("product", r"(?:lid )?leak\w*|(?:盖子)?漏水"),
    "battery": ("product", r"[Bb]attery(?: dies)?|电池"),
    "late": ("delivery", r"(?:arrived )?late|delayed|Slow|too long|(?:快递)?太慢|很慢|延迟"),
    "box": ("product", r"box(?: was crushed)?|packaging|包装|盒子"),
    "price": ("price", r"expensive|[Oo]verpriced|price|太贵"),
    "service": ("service", r"service|Support|客服|售后"),
}
NAMES = {
    "organization": r"Brindlewick Motors(?: Ltd)?|布林威汽车|Veltrana Foods|Oakhollow Dairy"
    r"|岚桥物流(?:有限公司)?|嵐橋物流",
    "location": r"Ireland|Spain|成都",
    "person": r"Ilsa Brandvold",
}


def problem_in(text):
    """Its kind, and the words that show it."""
    for kind, (_, pattern) in PROBLEMS.items():
        if found := re.search(pattern, text):
            return kind, found[0]
    return None, None


def entities(text):
    tone = "negative" if re.search("recall|召回", text) else "positive"
    found = [
        {"name": name, "type": kind, "sentiment": tone if kind == "organization" else "neutral"}
        for kind, pattern in NAMES.items()
        for name in re.findall(pattern, text)
    ]
    if "（" in text:
        found[0]["aliases"] = [found.pop(1)["name"]]
    return found


def record(text, system):
    kind, words = problem_in(text)
    topic = PROBLEMS[kind][0] if kind else "nothing"
    known = {
        "topic": "delivery" if kind == "box" and "packaging" in system else topic,
        "problems": [words] if kind else [],
        "entities": entities(text),
        "fault": kind if kind in ("leak", "battery") else "other",
    }
    return {name: value for name, value in known.items() if f'"{name}":' in system}


def respond(call):
    """An example that files packaging under delivery teaches as much as an instruction does."""
    is_taught = any(
        problem_in(asked.text)[0] == "box" and '"delivery"' in answer.text
        for asked, answer in pairwise(call.turns)
    )
    return record(call.document, call.system + " packaging" * is_taught)


def embed(text):
    kind, _ = problem_in(text)
    return [float(kind == each) for each in PROBLEMS] + [len(text) / 100]
