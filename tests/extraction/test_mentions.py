import unicodedata
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.extraction.grounding.mentions import find_mentions

FAMILY = "👩\u200d👩\u200d👧"


@pytest.mark.parametrize(
    ("value", "text", "mentions"),
    [
        ("Ann", "Ann's Annual, by JoAnn and Ann.", ["Ann", "Ann"]),
        ("TCK-1234", "TCK-12345", []),
        ("C++", "In C++, not C.", ["C++"]),
        ("北京", "他从北京到北京大学", ["北京", "北京"]),
        ("Acme", "据Acme公司称", ["Acme"]),
        ("서울", "서울에서", ["서울"]),
        ("US", "The US told us.", ["US"]),
        ("acme mills", "ACME\n  Mills and Acme\u00a0mills", ["ACME\n  Mills", "Acme\u00a0mills"]),
        ("AB12", "型号ＡＢ１２上市", ["ＡＢ１２"]),
        ("青禾X1", "买了 青禾 X1 一台", ["青禾 X1"]),
        ("北京", "去北\n京", ["北\n京"]),
        ("北京", "来自东北\n\n京剧很好", []),
        ("O'Dell", "Ask O’Dell.", ["O’Dell"]),
        ("STRASSE", "ﬁne Straße, Straße", ["Straße", "Straße"]),
        ("izmir", "İİİ Izmir", ["Izmir"]),
        ("Café", "Le Cafe\u0301 ouvre", ["Cafe\u0301"]),
        ("Cafe\u0301", "Le Café ouvre", ["Café"]),
        ("Cafe", "Le Cafe\u0301 ouvre", []),
        ("रत", "भारत", []),
        ("Ann", f"{FAMILY} ❤\ufe0fAnn🎉", ["Ann"]),
        ("👩", f"{FAMILY} 👩🏽 👩", ["👩"]),
        ("🇸🇪", "🇪🇸🇪🇪", []),
        ("Ann", "\ud83d Ann", ["Ann"]),
        ("哈哈", "哈哈哈", ["哈哈"]),
        (" ", "a b", []),
        ("Ann", "", []),
    ],
)
def test_mentions(value, text, mentions):
    assert [text[start:end] for start, end in find_mentions([value], text)[value]] == mentions


PIECES = [
    "a",
    "B",
    "Ａ",
    "ß",
    "ﬁ",
    "é",
    "e\u0301",
    "İ",
    "1",
    "北",
    "京",
    "，",
    ".",
    "…",
    "😀",
    FAMILY,
]
texts = st.lists(st.sampled_from([*PIECES, " ", " ", "\n", "\u3000"]), max_size=30).map("".join)
words = st.lists(st.sampled_from(PIECES), min_size=1, max_size=3).map("".join)


def plainly(text):
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


@given(st.lists(words, max_size=5), texts | st.text())
def test_every_span_is_a_true_mention(values, text):
    values = [*values, text[1:4], text[2:7].upper()]
    for value, ranges in find_mentions(values, text).items():
        assert all(plainly(text[start:end]) == plainly(value) != "" for start, end in ranges)
        assert all(first[1] <= second[0] for first, second in pairwise(ranges))


@given(texts, words, texts)
def test_a_value_that_stands_in_the_text_is_found_there(before, value, after):
    start = len(before) + 1
    assert (start, start + len(value)) in find_mentions([value], f"{before}({value}){after}")[value]
