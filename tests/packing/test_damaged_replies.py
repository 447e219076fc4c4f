"""Whatever happens to a packed reply, no document gets another's record, and sound items stay."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline import Job
from pipeline.extraction.attempts import Attempt
from pipeline.extraction.job.job import compiled_job
from pipeline.extraction.masking.mask import Mask
from pipeline.extraction.messages import Reply
from pipeline.extraction.packing.pack import Pack
from pipeline.extraction.packing.wording import with_random_ids
from pipeline.extraction.steps import CallModel, Choice
from pipeline.extraction.subject import Subject
from tests.support.helpers import ECHO, Echo

DAMAGES = ["none", "missing", "doubled", "swapped", "renamed", "misquoted", "invalid", "broken"]
WRAPPINGS = ["{}", "```json\n{}\n```", "Here you are:\n{}\nAnything else?", "<think>Hm.</think>{}"]


def shares_of(texts, write, job=ECHO, finish="stop", mask=()):
    """`write` is given a sound item for each text, and returns the reply."""
    ids = list(with_random_ids(range(len(texts))))
    subjects = [Subject(text, None, Mask.of(mask, (), ())) for text in texts]
    pack = Pack(compiled_job(job), dict(zip(ids, subjects, strict=True)))
    step = pack.step(CallModel(Choice("model", "prompt", 4096), "first", None))
    items = [
        {"id": id, "quote": subject.shown().text, "record": {"said": subject.shown().text}}
        for id, subject in zip(ids, subjects, strict=True)
    ]
    reply = Reply(write(items), finish=finish)
    whole = Attempt("first", step.read_pack(reply), "model", reply=reply, input_tokens=101, cost=1)
    return pack.shares(whole)


def written(items):
    return json.dumps({"items": items})


def codes(shares):
    return [share.verdict.error and share.verdict.error.code for share in shares]


def damaged(items, damages):
    """Each item as text, with the position of its document if it is still sound."""
    swapped = [n for n, damage in enumerate(damages) if damage == "swapped"]
    ids = [items[n]["id"] for n in swapped]
    new_ids = dict(zip(swapped, ids[1:] + ids[:1], strict=True))
    for n, (item, damage) in enumerate(zip(items, damages, strict=True)):
        versions = {
            "missing": [],
            "doubled": [item, item | {"record": {"said": "something else"}}],
            "swapped": [item | {"id": new_ids.get(n)}],
            "renamed": [item | {"id": "unknown"}],
            "misquoted": [item | {"quote": "words of nobody's"}],
            "invalid": [item | {"record": {"other": 1}}],
        }.get(damage, [item])
        for text in map(json.dumps, versions):
            if damage == "broken":
                yield text.replace('"record": {', '"record": {? '), None
            else:
                yield text, n if damage != "doubled" and versions == [item] else None


@settings(max_examples=300)
@given(st.lists(st.sampled_from(DAMAGES), min_size=2, max_size=8), st.data())
def test_exactly_the_sound_items_are_kept(damages, data):
    texts = [f"review {chr(97 + n) * 3} 很好" for n in range(len(damages))]
    is_cut, sound = "doubled" not in damages and data.draw(st.booleans()), set()

    def write(items):
        pieces = data.draw(st.permutations(list(damaged(items, damages))))
        if is_cut and pieces:
            last, _ = pieces[kept := data.draw(st.integers(0, len(pieces) - 1))]
            pieces[kept:] = [(last[: data.draw(st.integers(0, len(last) - 1))], None)]
        sound.update(n for _, n in pieces if n is not None)
        body = '{"items": [' + ", ".join(text for text, _ in pieces)
        return body if is_cut else data.draw(st.sampled_from(WRAPPINGS)).format(body + "]}")

    shares = shares_of(texts, write, finish="length" if is_cut else "stop")
    assert {n for n, share in enumerate(shares) if share.outcome == "ok"} == sound
    for text, share in zip(texts, shares, strict=True):
        assert share.verdict.record in (None, {"said": text})
        stored = f"{share.reply} {share.verdict.error}"
        assert not any(other[:10] in stored for other in texts if other != text)
    assert sum(share.input_tokens for share in shares) == 101
    assert sum(share.cost for share in shares) == pytest.approx(1)


@settings(max_examples=300)
@given(
    st.lists(
        st.lists(st.sampled_from(["good", "bad", "tea"]), min_size=1, max_size=3),
        min_size=2,
        max_size=5,
    ),
    st.data(),
)
def test_no_swap_passes_among_texts_that_share_their_words(documents, data):
    texts = [" ".join([*words, f"no.{n}"]) for n, words in enumerate(documents)]

    def shuffle(items):
        ids = data.draw(st.permutations([item["id"] for item in items]))
        quotes = [data.draw(st.sampled_from(text.split())) for text in texts]
        return written(
            [i | {"id": id, "quote": q} for i, id, q in zip(items, ids, quotes, strict=True)]
        )

    for text, share in zip(texts, shares_of(texts, shuffle), strict=True):
        assert share.verdict.record in (None, {"said": text})


def test_a_common_quote_will_do_where_no_swap_could_matter():
    def with_quotes(*quotes, **changes):
        return lambda items: written(
            [item | {"quote": quote} | changes for item, quote in zip(items, quotes, strict=True)]
        )

    texts = ["Good tea", "Good soup"]
    assert codes(shares_of(texts, with_quotes("Good", "Good"))) == ["item_ambiguous"] * 2
    assert codes(shares_of(texts, with_quotes("Good", "SOUP…"))) == [None, None]
    assert codes(shares_of(texts, with_quotes("Good", "Good", record={"said": "a"}))) == [None] * 2
    assert codes(shares_of(texts, with_quotes("", " "))) == ["item_misquoted"] * 2


def test_each_item_is_mended_alone():
    def sloppy(items):
        return written(items).replace('"one"}', '"one",}')

    mended, plain = shares_of(["one", "two"], sloppy)
    assert (mended.verdict.mends, plain.verdict.mends) == (("trailing_comma",), ())
    strict = Job("echo", Echo, mend=False)
    assert codes(shares_of(["one", "two"], sloppy, strict)) == ["malformed_json", None]


def test_a_draft_in_the_reasoning_is_no_answer():
    shares = shares_of(
        ["one", "two"], lambda items: f"<think>{written(items)}</think>{written(items[1:])}"
    )
    assert codes(shares) == ["item_missing", None]


@pytest.mark.parametrize("on_ungrounded", ["repair", "warn"])
def test_a_value_from_a_neighbour_is_not_stored(on_ungrounded):
    job = Job("echo", Echo, grounded=["said"], on_ungrounded=on_ungrounded)

    def borrow(items):
        return written([items[0] | {"record": {"said": "Ada"}}, items[1]])

    shares = shares_of(["Grace wrote", "Ada called"], borrow, job)
    assert codes(shares) == ["item_mixed", None]
    assert "Ada" not in repr((shares[0].reply, shares[0].verdict))


def test_a_neighbours_placeholder_is_never_restored():
    def borrow(items):
        return written([items[0] | {"record": {"said": "at [EMAIL_2]"}}, items[1]])

    texts = ["I am a@example.com", "We are b@example.com and c@example.com"]
    first, second = shares_of(texts, borrow, mask=["email"])
    assert first.outcome == "pack_failed"
    assert "example.com" not in repr((first.reply, first.verdict))
    assert second.verdict.record == {"said": texts[1]}


def test_an_id_among_a_records_words_does_not_count_as_a_second_item():
    def write(items):
        items[0]["record"] = {"said": f"{items[1]['id']} and x{items[1]['id']}"}
        return written(items)

    assert codes(shares_of(["one", "two"], write)) == [None, None]
