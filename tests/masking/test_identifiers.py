import re
from itertools import chain

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.extraction.masking.mask import KINDS, Mask
from pipeline.extraction.masking.placeholders import Placeholders
from pipeline.extraction.messages import Reply

IDENTIFIERS = {
    "EMAIL": [
        "a.b+c@mail.example.co.uk",
        "o'neil@example.com",
        "ｌｉ＠ｑｑ．ｃｏｍ",
        "josé@example.es",
    ],
    "PHONE": [
        *(
            "13812345678",
            "138 1234 5678",
            "１３８１２３４５６７８",
            "+86 138-1234-5678",
            "010-62345678",
        ),
        *("(415) 555-2671", "415.555.2671", "1-800-555-0199", "（021）6234 5678"),
        *("020 7946 0958", "07700 900123", "+44 (0)20 7946 0958", "+33 6 12 34 56 78"),
        *("(+86) 13812345678", "0044 20 7946 0958", "8613812345678", "400-810-8888"),
        *("415/555-2671", "+41 44/668 18 00", "01632 960123"),
    ],
    "CARD": ["4111111111111111", "4111 1111 1111 1111", "3782-822463-10005", "6200.0000.0000.0005"],
    "NATIONAL_ID": ["11010519491231002X", "110105 19491231 002x", "536-90-4399", "AB 12 34 56 C"],
    "IBAN": ["DE89370400440532013000", "GB82 WEST 1234 5698 7654 32", "BE68 5390 0754 7034"],
}
OTHER_NUMBERS = [
    *("2026-03-01 12:30:45", "03/04/2026", "20260301123045", "1,234,567.89", "4155552671.50"),
    *("4111111111111112", "DE89370400440532013001", "112-1234567-1234567"),
    *("order 4155552671", "订单号：13812345678", "ORD-4155552671", "¥13812345678", "203.120.113.5"),
    *("1773480600", "20 26 03 01 12", "+12345678.50", "1999-2026", "978-0-306-40615-7"),
    *("#4155552671", "13812345678元", "运单号13812345678", "a3f13812345678bc"),
    *("order_id=13812345678", "SKU-415-555-2671"),
    "order 4155552671 and call me",
]


def hidden(text, regions=(), **secrets):
    values = {value: field for field, value in secrets.items()}
    return Placeholders(Mask(KINDS, (), regions), values, text).hide_range(0, len(text))


@pytest.mark.parametrize("sentence", ["Use {} or not.", "请用{}联系", "({})", "5 {} 12/26"])
def test_an_identifier_is_found_whole(sentence):
    for kind, values in IDENTIFIERS.items():
        for value in values:
            assert hidden(sentence.format(value)) == sentence.format(f"[{kind}_1]"), value


@pytest.mark.parametrize("number", OTHER_NUMBERS)
def test_another_number_stays(number):
    assert hidden(f"See {number}, please.") == f"See {number}, please."


@pytest.mark.parametrize(
    ("sentence", "value"),
    [
        ("About my order {} thanks", "4111111111111111"),
        ("For this order: {}", "13812345678"),
        ("Order number {}", "415-555-2671"),
        ("It is about the order. {} is where to reach me", "4155552671"),
        ("订单号{}是我的手机", "13812345678"),
        ("我的VIP{}", "13812345678"),
        ("You can reach my wife on {}.", "4155552671"),
        ("Ann Lee {}", "2025550143"),
        ("My account number {} was charged", "4111111111111111"),
        ("order no. {}", "4111111111111111"),
        ("It is {}.", "4111 1111\n1111 1111"),
        ("My social is {}", "536221234"),
        ("With one wrong digit: {}", "110105194912310021"),
        ("Tel. {}", "612 34 56 78"),
        ("From France, {}", "06 12 34 56 78"),
        ("https://shop.example/u?mail={}&a=1", "ann.lee%40example.com"),
        ("https://shop.example/u?to={}&a=1", "%2B44%2020%207946%200958"),
        ("https://wa.me/{}", "14155552671"),
        ("Write to {}.", "ann [at] example [dot] com"),
        ("邮箱：{}。", "张三@example.com"),
        ("Ann Lee\n{}\nSent from home", "14155552671"),
        ("My number is {}", "555-0143"),
        ("联系方式：{}", "62345678"),
        ("我的号是{}。", "幺三八一二三四五六七八"),
        ("From Taipei, {}", "0912345678"),
        ("From Ohio, {}", "011 44 20 7946 0958"),
        ("https://wa.me/{}", "447700900123"),
        ("A wrapped line ends in {} and goes on", "415 555\r\n2671"),
        ("A wrapped line ends in {} and goes on", "DE89 3704 0044\n0532 0130 00"),
        ("IBAN{}", "DE89  3704  0044  0532  0130  00"),
        ("With one wrong digit, my card is {}", "4111 1111 1111 1112"),
        ("银行卡号：{}", "6222021234567890123"),
        ("Write to {}.", "ann@ example.com"),
        ("Write to {}.", "ann AT example DOT com"),
        ("I bought it at shop.com, as {}.", "ann.lee at gmail.com"),
        ("邮箱{}。OK", "zhang#163。com"),
    ],
)
def test_the_words_around_a_number_do_not_let_an_identifier_out(sentence, value):
    assert re.sub(r"\[\w+]", "{}", hidden(sentence.format(value))) == sentence


def test_a_number_before_an_identifier_does_not_take_a_part_of_it():
    assert "555" not in hidden("order 12125550 212 555 0123")
    assert "1111" not in hidden("Ticket 4479 4111 1111 1111 1111")


def test_neighbours_are_told_apart_and_a_value_keeps_its_placeholder():
    text = "13812345678 13912345678/13812345678-13912345678, order 13812345678"
    assert hidden(text) == "[PHONE_1] [PHONE_2]/[PHONE_1]-[PHONE_2], order [PHONE_1]"


def test_a_name_and_the_address_beside_it_stay_two_values():
    assert hidden("Hana Marsh hana@example.com", name="Hana Marsh") == "[NAME_1] [EMAIL_1]"


def test_regions_can_be_named():
    assert hidden("612 34 56 78") == "612 34 56 78"
    assert hidden("612 34 56 78", ("ES",)) == "[PHONE_1]"


def test_a_fields_value_is_masked_as_whole_words_in_any_case():
    text = "ANN\nLee, Annual Leeds, 我是张三啊"
    assert hidden(text, name="Ann Lee", 姓名="张三") == "[NAME_1], Annual Leeds, 我是[VALUE_1]啊"


@pytest.mark.parametrize(
    ("name", "sentence", "written"),
    [
        ("Hana Marsh", "Thanks, {}", "Hana"),
        ("Marsh, Hana", "Mr {}'s order", "Marsh"),
        ("Hana Marsh", "I am {}88 there", "hanamarsh"),
        ("José Núñez", "From {}.", "Jose Nunez"),
        ("Jose Nunez", "From {}.", "Jose\u0301 Nu\u0301n\u0303ez"),
        ("José Núñez", "/u?n={}&a", "Jos%C3%A9%20N%C3%BA%C3%B1ez"),
        ("Jörg Weiß", "Gruß, {}", "Joerg Weiss"),
        ("Will O'Neil", "I will go. {}", "Will"),
        ("王小明", "我是{}。", "小明"),
        ("王小明", "请找{}。", "王先生"),
        ("王小明先生", "我是{}。", "小明"),
        ("王小明Tom", "我是{}。", "王小明"),
        ("张伟/李娜", "我是{}。", "李娜"),
        ("欧阳修", "请找{}。", "欧阳先生"),
        ("陳大文", "請找{}。", "陳經理"),
        ("张伟", "我是{}。", "張偉"),
        ("陳大文", "请找{}。", "陈先生"),
        ("Xiao Ming Wang", "Thanks, {}", "Xiaoming"),
        ("HanaMarsh88", "Thanks, {}", "Hana"),
        ("hana.marsh@example.com", "An example from {}", "Hana Marsh"),
        ("AB-12345", "AB testing for {}", "ab12345"),
        ("12 Rose Lane, Leeds LS1 4AB", "All 12 went to {}", "LS1 4AB"),
        ("北京市朝阳区建国路88号", "送到{}了", "建国路88号"),
        ("+33 6 12 34 56 78", "order no. {}", "0612345678"),
    ],
)
def test_the_parts_and_spellings_of_a_fields_value_are_masked(name, sentence, written):
    assert hidden(sentence.format(written), name=name) == sentence.format("[NAME_1]")


@pytest.mark.parametrize(
    "written",
    ["[email_1]", "[EMAIL 1]", "[ Email-1 ]", "<EMAIL_1>", "{{EMAIL_1}}", "email_1", "EMAIL1"],
)
def test_a_placeholder_is_restored_however_the_model_spells_it(written):
    placeholders = Placeholders(Mask(KINDS), {}, "I am ann@example.com.")
    reply = placeholders.restore(Reply(f'{{"email_1": "{written}"}}'), is_json=True)
    assert reply.text == '{"email_1": "ann@example.com"}'


def test_a_misspelt_placeholder_that_stands_for_nothing_is_noted():
    placeholders = Placeholders(Mask(KINDS), {}, "I am ann@example.com.")
    reply = placeholders.restore(Reply("[email 2] [EMAIL] [sic] [note 1]"), is_json=False)
    assert reply.invented == ("[email 2]", "[EMAIL]")
    for written in ("[e-mail_1]", "[mail_1]", "[邮箱_1]", "［ＥＭＡＩＬ＿１］"):
        assert placeholders.restore(Reply(written), is_json=False).invented == (written,)


def test_a_long_run_of_digits_is_masked_without_trying_each_part(monkeypatch):
    monkeypatch.delattr("pipeline.extraction.masking.identifiers._kind_of")
    assert re.fullmatch(r"(\[NUMBER_\d+])+", hidden("12 4111 1111 1111 1111 345 " * 99 + "6"))


def test_numbers_of_the_usual_regions_are_judged_without_parsing(monkeypatch):
    monkeypatch.delattr("pipeline.extraction.masking.phones._parse")
    text = "4155552671,2079460958,02079460958,1062345678,8613812345678"
    assert hidden(text) == "[PHONE_1],[PHONE_2],[PHONE_3],1062345678,[PHONE_4]"


def test_an_identifier_cut_by_a_chunk_or_by_a_quote_does_not_show():
    placeholders = Placeholders(Mask(KINDS), {}, "Card 4111 1111 1111 1111.")
    assert placeholders.hide_range(0, 14) == "Card "
    assert placeholders.hide('got "Card 4111 11…11 1111."') == 'got "Card [CARD_2]…[CARD_3]."'


PIECES = [
    *chain(*IDENTIFIERS.values()),
    "[EMAIL_1]",
    "PHONE_1",
    "[email 1]",
    "[EMAIL]",
    "%40",
    "ß",
    "\u0301",
    "【CARD_2】",
    *"[] \n_1A中",
    'A "B"',
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join))
def test_restoring_is_exact(text):
    placeholders = Placeholders(Mask(KINDS), {'A "B"': "name"}, text)
    reply = placeholders.restore(Reply(placeholders.hide_range(0, len(text))), is_json=False)
    assert (reply.text, reply.invented) == (text, ())
