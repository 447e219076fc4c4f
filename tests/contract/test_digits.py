"""However a reply writes a number, the record has its digits, or the reply is refused."""

from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import create_model

from pipeline import Job
from tests.extraction.driver import verdict_on


def job_of(type):
    if isinstance(type, dict):
        return Job("n", {"type": "object", "properties": {"n": type}, "required": ["n"]})
    return Job("n", create_model("N", n=(type, ...)))


INTEGERS = [job_of(type) for type in (int, int | None, {"type": "integer"})]
EXACT = [*INTEGERS, job_of(Decimal), job_of(int | float), job_of({"type": "number"})]


def spellings(number):
    digits = str(abs(number))
    sign = "-" * (number < 0)
    bare = [
        f"{number}",
        f"{number}.0",
        f"{number}.00",
        f"{number}e0",
        f"{sign}{digits[0]}.{digits[1:]}0E+{len(digits) - 1}",
        f"{sign}0.{digits}e{len(digits)}",
        f"{Decimal(number):e}",
    ]
    return bare + [f'"{each}"' for each in bare]


@settings(max_examples=25)
@given(st.integers(-(10**24), 10**24) | st.sampled_from([1234567890123456789, 2**53 + 1]))
def test_a_whole_number_keeps_its_digits_however_it_is_written(number):
    for job in EXACT:
        for written in spellings(number):
            verdict = verdict_on(job, f'{{"n": {written}}}', "text")
            assert Decimal(str(verdict.record["n"])) == number, written


@pytest.mark.parametrize("job", INTEGERS)
def test_a_number_that_a_float_prints_alike_is_still_the_one_written(job):
    assert verdict_on(job, '{"n": 1.234567890123457e+18}', "text").record == {
        "n": 1234567890123457000
    }


@pytest.mark.parametrize("job", INTEGERS)
@pytest.mark.parametrize("written", ["5.00000000000000000001", "1234567890123456789.5", "1e-400"])
def test_a_fraction_that_a_float_cannot_see_is_no_integer(job, written):
    assert verdict_on(job, f'{{"n": {written}}}', "text").error
