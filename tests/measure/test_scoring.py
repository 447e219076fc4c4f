import pytest

from pipeline.measure.labels import ItemFilter
from pipeline.measure.scoring import Answer, compare_lists, score_labels, score_lists


def entity(name, type, **more):
    return {"name": name, "type": type, **more}


def test_labels_get_an_accuracy_and_a_confusion_matrix():
    score = score_labels(
        [
            Answer("positive", "positive"),
            Answer("Positive", "negative"),
            Answer("negative", "negative"),
            Answer("negative", None, failed=True),
        ]
    )
    assert score.accuracy.value == 0.5
    assert score.confusion == {
        "negative": {"negative": 1, "(failed)": 1},
        "positive": {"positive": 1, "negative": 1},
    }


@pytest.mark.parametrize(
    ("answer", "is_right"),
    [
        (Answer("Ｋettle  pro", "kettle Pro"), True),
        (Answer(1, 1.0), True),
        (Answer(1, True), False),
        (Answer(None, None), True),
        (Answer(None, None, failed=True), False),
    ],
)
def test_what_counts_as_the_same_value(answer, is_right):
    assert score_labels([answer]).accuracy.hits == is_right


def test_free_text_gets_no_matrix():
    assert score_labels([Answer(f"text {n}", "other") for n in range(30)]).confusion is None


def test_items_are_compared_on_the_keys_that_the_labels_have():
    expected = [entity("Ada", "person"), entity("Leeds", "location")]
    predicted = [
        entity("ada", "person", mentions=2),
        entity("Ada", "person", mentions=1),
        entity("Leeds", "organization", mentions=1),
    ]
    [difference] = compare_lists([Answer(expected, predicted)], [])
    assert difference == (1, [entity("Leeds", "location")], [entity("Leeds", "organization")])


def test_a_vague_label_leaves_an_exact_one_its_match():
    expected = [{"name": "Jordan"}, entity("Jordan", "person")]
    predicted = [entity("Jordan", "person"), entity("Jordan", "location")]
    assert compare_lists([Answer(expected, predicted)], []) == [(2, [], [])]


def test_a_filter_leaves_out_the_kinds_that_nobody_labelled():
    answer = Answer([entity("Ada", "person")], [entity("Ada", "person"), entity("Z3", "product")])
    only = ItemFilter(("entities",), "type", ["person", "location"])
    assert compare_lists([answer], [only]) == [(1, [], [])]


def test_a_failed_document_misses_all_its_items():
    answers = [Answer(["a", "b"], ["a", "b", "c"]), Answer(["d", "e"], None, failed=True)]
    score = score_lists(compare_lists(answers, []))
    assert (score.precision.value, score.recall.value) == (2 / 3, 0.5)
    assert score.f1.value == pytest.approx(4 / 7)
    assert score.f1.lower < score.f1.value < score.f1.upper


def test_lists_that_are_all_empty_have_no_score():
    assert score_lists(compare_lists([Answer([], [])], [])).f1.value is None
