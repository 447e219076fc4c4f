from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.extraction.chunking.chunks import cut

PIECES = ["word ", "End. ", "句子。", "字" * 40, "x" * 150, "\n\n", " " * 90, "e\u0301" * 30, "😀"]


def chunks(text, size=100):
    return [text[start:end] for start, end in cut(text, 0, len(text), size)]


@given(st.lists(st.sampled_from(PIECES), max_size=80).map("".join), st.integers(100, 600))
def test_chunks_cover_the_text_and_fit_their_size(text, size):
    ranges = list(cut(text, 0, len(text), size))
    assert (ranges[0][0], ranges[-1][1]) == (0, len(text))
    assert all(end - start <= size for start, end in ranges)
    assert all(first[0] < second[0] < first[1] < second[1] for first, second in pairwise(ranges))
    assert len(ranges) <= 1 + 5 * len(text) / size


@pytest.mark.parametrize("sentence", ["It rose by 3.5 points. ", "他说：“会议到此结束。”"])
def test_cuts_fall_at_sentence_ends(sentence):
    assert all(chunk.endswith(sentence) for chunk in chunks(sentence * 40))


def test_a_paragraphs_end_beats_a_later_sentences():
    paragraph = "One sentence. " * 5 + "\n\n"
    assert chunks(paragraph * 3)[0] == paragraph


@pytest.mark.parametrize("character", ["e\u0301\u0323", "👩\u200d👩\u200d👧"])
def test_a_hard_cut_leaves_characters_whole(character):
    assert {chunk.replace(character, "") for chunk in chunks(character * 200, 101)} == {""}
