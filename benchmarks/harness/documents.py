"""Made-up customer feedback: the same on every run, one in four Chinese, and no two texts equal."""

import json
import random

ENGLISH = [
    "The parcel came nine days late and the box was crushed on one side.",
    "I wrote to support twice and have had nothing but an automatic reply.",
    "The kettle itself works well and is quieter than my old one.",
    "I was charged twice, and the refund has still not reached my card.",
    "Setting it up took five minutes, though the manual skips a step.",
    "The battery lasts about half as long as the listing says.",
    "Your courier was friendly and carried it up three floors.",
    "Please call me this week, or I will cancel the subscription.",
]
CHINESE = [
    "快递晚到了九天，外包装也被压坏了。",
    "联系了两次客服，只收到自动回复。",
    "水壶本身很好用，比旧的安静多了。",
    "被重复扣款，退款到现在还没有到账。",
    "电池续航只有宣传的一半左右。",
    "请本周内给我回电话，否则我就取消订阅。",
]


def text_of(number):
    choose = random.Random(number)
    sentences = choose.sample(ENGLISH if number % 4 else CHINESE, choose.randint(2, 6))
    return " ".join([f"#{number}", *sentences])


def short_text_of(number):
    return f"#{number} {random.Random(number).choice(ENGLISH if number % 4 else CHINESE)}"


def write_documents(path, numbers, text_of=text_of):
    with path.open("w", encoding="utf-8") as file:
        for number in numbers:
            row = {"id": f"d{number}", "text": text_of(number)}
            print(json.dumps(row, ensure_ascii=False), file=file)
