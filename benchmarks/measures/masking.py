"""Identifiers and other numbers, planted at random in English and Chinese tickets."""

import random
import re
import string
import time
from collections import Counter
from urllib.parse import quote

import phonenumbers
from phonenumbers import PhoneNumberFormat, PhoneNumberType
from stdnum import iban, luhn
from stdnum.iso7064 import mod_11_2

from pipeline.extraction.masking.mask import KINDS, Mask
from pipeline.extraction.masking.placeholders import Placeholders
from pipeline.extraction.messages import Reply

from ..harness.figures import Figure, milliseconds

DOCUMENTS = 2000
FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
# No sentence says what kind of value it holds, so a word such as "call" gives nothing away.
SENTENCES = {
    "English": ["Use {} from now on. ", "It was {}, I think. ", "Mine ({}) is on file. "],
    "Chinese": ["以后请用{}联系。", "我记得是{}没错，", "我的（{}）已经登记。"],
}
FILLER = {
    "English": "The parcel came 3 days late and the lid was cracked, so I want a refund. " * 5,
    "Chinese": "包裹晚了3天才到，盖子也裂了，客服一直没有回复，我想申请退款。" * 5,
}
ORDER = {"English": ["order ", "order no. ", "Order ID: "], "Chinese": ["订单", "订单号", "单号："]}

# In a form, # is any digit, N one from 2 to 9, and A a letter.
PHONES = """
    13#########|15N########|188 #### ####|139-####-####|+86 137########|010-6#######|0755-8#######
    (415) N##-####|212-N##-####|646.N##.####|+1 312 N## ####|718 N######|020 7### ####|079## ######
    074########|+44 161 4## ####|+49 30 N#######|+33 6 ## ## ## ##|+81 90-N###-####
"""
OTHERS = """
    20##-0N-1#|1#/0N/20##|20##-0N-1# 1#:3#:0#|20##0N1#|$N,###.##|N###.##|¥N####|N#,###,###|N#####
    N.#.##|N# x N## x N##|AA-N#######|N##-#######-#######|20##0N1###########|1Z###AA###########
    {order}N#######|{order}N#########|{order}###########|{order}N###############
    17########|SF############|9400 1### #### #### #### ##|13#########元|AAA-N##-###-####
"""
UNLABELLED = ("N#########", "1##########", "N###############")
LINKS = [
    "https://shop.example/account?user={}&lang=en",
    "https://shop.example/u/{}/orders",
    "https://mail.example/r?to=https%3A%2F%2Fshop.example%2F%3Fu%3D{}",
]
# Each name as a column holds it, and then as its owner signs or is addressed.
SIGNATURES = """
    Hana Marsh|Hana|Mr Marsh|H. Marsh|hana|MARSH, Hana|hana.marsh|HanaMarsh|hmarsh
    José Núñez|Jose Nunez|JOSE|Sr. Nuñez|José N.
    Jurgen Mueller|Jürgen Müller|Herr Müller|Jürgen
    Søren Weiß|Soren Weiss|Soeren|S. Weiss
    O'Brien, Mary-Kate|Mary Kate|Mrs O’Brien|OBrien|Kate
    Nguyễn Thị Đào|Nguyen Thi Dao|Dao|Ms Nguyen
    Łukasz van der Berg|Lukasz|Van der Berg|L. Berg
    Анна Петрова|Анна|А. Петрова|ПЕТРОВА
    王小明|小明|王先生|小王|王 小明
    欧阳娜娜|娜娜|欧阳女士
"""


class Planter(random.Random):
    def fill(self, form):
        pools = {"#": string.digits, "N": "23456789", "A": string.ascii_uppercase}
        return "".join(self.choice(pools.get(mark, mark)) for mark in form)

    def one_of(self, forms, language="English"):
        form = self.choice(
            [form for line in forms.split("\n") for form in line.strip().split("|") if form]
        )
        return self.fill(form.format(order=self.choice(ORDER[language])))

    def in_fours(self, written, separators):
        groups = (written[at : at + 4] for at in range(0, len(written), 4))
        return self.choice(separators).join(groups)

    def email(self):
        return self.one_of("AAAA.AAA@AAAAA.com|AAA##@163.com|A_AAA+AA@mail.AAAA.co.uk").lower()

    def phone(self):
        return self.one_of(PHONES)

    def card(self):
        body = self.fill(self.choice(["4###", "52##", "37#", "62##", "622####"]) + "#" * 11)
        return self.in_fours(body + luhn.calc_check_digit(body), ["", " ", "-"])

    def national_id(self):
        body = self.fill("3#0#0#19##0N1####")
        chinese = body + mod_11_2.calc_check_digit(body)
        return self.choice([chinese, self.one_of("1##-N#-N###|JK ## ## ## B")])

    def iban(self):
        body = self.one_of("DE00##################|GB00AAAA##############|IE00AAAA##############")
        return self.in_fours(body[:2] + iban.calc_check_digits(body) + body[4:], ["", " "])

    def ticket(self, language, values):
        """One value in five of a Chinese ticket is in full-width characters."""
        if language == "Chinese":
            values = [v.translate(FULL_WIDTH) if self.random() < 0.2 else v for v in values]
        sentences = [self.choice(SENTENCES[language]).format(value) for value in values]
        return "".join([FILLER[language], *self.sample(sentences, len(sentences))]), values


def masked(text, regions=(), name=None):
    placeholders = Placeholders(Mask(KINDS, (), regions), {name: "name"} if name else {}, text)
    sent = placeholders.hide_range(0, len(text))
    return sent, placeholders.restore(Reply(sent), is_json=False).text


def example_phones():
    """Whether each region's examples are hidden. Only a national form has its region named."""
    for region in sorted(phonenumbers.SUPPORTED_REGIONS):
        for kind in (PhoneNumberType.FIXED_LINE, PhoneNumberType.MOBILE):
            if number := phonenumbers.example_number_for_type(region, kind):
                for form in ("E164", "INTERNATIONAL", "RFC3966", "NATIONAL"):
                    written = phonenumbers.format_number(number, getattr(PhoneNumberFormat, form))
                    sent, _ = masked(f"Use {written} now.", (region,) * (form == "NATIONAL"))
                    yield not re.search(r"\d", re.sub(r"\[\w+]", "", sent))


def signatures():
    for line in SIGNATURES.strip().splitlines():
        name, *signed = line.strip().split("|")
        for written in signed:
            left = re.sub(
                r"\[\w+]|Mrs?|Ms|Sr|Herr|女士", " ", masked(f"Thanks, {written}", (), name)[0]
            )
            yield not re.search(r"\w\w", left.removeprefix("Thanks"))


def links():
    planter = Planter("links")
    for _ in range(DOCUMENTS):
        value = quote(getattr(planter, planter.choice(KINDS))(), safe="")
        sent, _ = masked(f"I opened {planter.choice(LINKS).format(value)} and it failed.")
        yield value[:7] not in sent and value[-7:] not in sent


def seconds_for(text):
    began = time.process_time()
    masked(text)
    return time.process_time() - began


def measure(bench):
    for language in SENTENCES:
        planter, tally, seconds = Planter(language), Counter(), 0
        for _ in range(DOCUMENTS):
            identifiers = [getattr(planter, kind)() for kind in planter.sample(KINDS, 2)]
            others = [planter.one_of(OTHERS, language) for _ in range(3)]
            text, planted = planter.ticket(language, identifiers + others)
            began = time.process_time()
            sent, restored = masked(text)
            seconds += time.process_time() - began
            tally["hidden"] += sum(v[:7] not in sent and v[-7:] not in sent for v in planted[:2])
            tally["masked"] += sum(value not in sent for value in planted[2:])
            tally["exact"] += restored == text
        hidden, wrong = tally["hidden"] / (2 * DOCUMENTS), tally["masked"] / (3 * DOCUMENTS)
        exact, each = tally["exact"], seconds / DOCUMENTS
        for name, value in (
            ("identifiers hidden", f"{hidden:.2%}"),
            ("other numbers masked", f"{wrong:.2%}"),
            ("restored exactly", f"{exact} of {DOCUMENTS}"),
            ("CPU a document", milliseconds(each)),
        ):
            yield Figure(f"Masking, {language}: {name}", value)
    for name, cases in (
        ("phonenumbers' examples", example_phones),
        ("names as they are signed", signatures),
        ("identifiers in links", links),
    ):
        share = sum(found := list(cases())) / len(found)
        value = f"{share:.2%} of {len(found):,}"
        yield Figure(f"Masking: {name} hidden", value)
    planter = Planter("unlabelled")
    prose = seconds_for((FILLER["English"] * 300)[:100_000])
    digits = seconds_for(planter.fill("# ## #### " * 10_000))
    yield Figure("Masking: 100 KB of spaced digits against prose", f"{digits / prose:.1f}×")
    for form in UNLABELLED:
        texts = [f"It was {planter.fill(form)}, I think." for _ in range(DOCUMENTS)]
        share = sum(masked(text)[0] != text for text in texts) / DOCUMENTS
        yield Figure(f"Masking: bare numbers of {len(form)} digits masked", f"{share:.1%}")
