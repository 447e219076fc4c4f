"""From a reply to its record, or to an error that says why there is none."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from pipeline.contract.parsing.candidates import Broken, Found, Survey, survey
from pipeline.contract.parsing.mend import mend_value
from pipeline.contract.parsing.non_answers import (
    describes_fields,
    is_template,
    may_hold_placeholder,
)
from pipeline.contract.parsing.strict import loads_if_strict, no_json, sole_value
from pipeline.contract.parsing.syntax import fingerprint
from pipeline.contract.parsing.wrappers import Mends, Target
from pipeline.contract.schema.walk import Json, Schema, branches
from pipeline.errors import ContractError, ExtractionError, Issue, MultipleOutputsError

T = TypeVar("T")


class Reading(NamedTuple, Generic[T]):
    value: T
    mends: tuple[str, ...]


def read_reply(
    text: str,
    schema: Schema,
    validate: Callable[[Json], T],
    *,
    mend: bool = True,
    envelope: str | None = None,
) -> Reading[T]:
    """Find the reply's one answer, mend it where it has one reading, and validate it.

    `validate` returns the record or raises ContractError. `envelope` is the key under which the
    answer was asked for, if any. Raises ParseError, MultipleOutputsError or ContractError.
    """
    try:
        value = loads_if_strict(text)
    except ValueError:
        reply = survey(text)
    else:
        bare = _bare_answer(value, schema, envelope)
        if bare is not None and not may_hold_placeholder(text):
            try:
                return Reading(validate(bare), ())
            except ContractError:
                pass
        reply = Survey(text, [Found(text, 0, len(text), value)])
    reply = reply if mend else reply.without_mending()
    return _AnswerPicker(reply, Target(schema, envelope), validate, mend).decide()


def _bare_answer(value: Json, schema: Schema, envelope: str | None) -> Json:
    """The answer if it plainly is neither a wrapper nor an echo, which a lax schema would pass."""
    if not isinstance(value, dict) or value.keys() <= schema.get("properties", {}).keys():
        return value
    declared = [branch.get("properties", {}).keys() for branch in branches(schema, schema)]
    if any(value.keys() <= names for names in declared):
        return value
    if envelope is not None and value.keys() == {envelope}:
        return _bare_answer(value[envelope], schema, None)
    return None


@dataclass(frozen=True)
class _Offer:
    """A value that the reply puts forward, and the mends that it took to get at it."""

    source: Found
    value: Json
    mends: Mends


class _AnswerPicker(Generic[T]):
    """Weighs all that one reply holds. An answer wins only if nothing in the reply disputes it."""

    def __init__(
        self, reply: Survey, target: Target, validate: Callable[[Json], T], mend: bool
    ) -> None:
        self._reply = reply
        self._target = target
        self._validate = validate
        self._mend = mend
        self._valid: list[tuple[_Offer, T]] = []
        self._invalid: list[tuple[_Offer, ContractError]] = []
        self._placeholders: list[_Offer] = []
        self._unrelated: list[_Offer] = []

    def decide(self) -> Reading[T]:
        for broken in self._reply.broken:
            if broken.ends_the_reply or self._is_attempt(broken):
                raise broken.to_error()
        for found in self._reply.found:
            if not found.is_incidental:
                for offer in self._offers_in(found):
                    self._sort(offer)
        if not self._valid:
            raise self._best_explanation()
        winner, record = self._valid[0]
        if count := self._count_rivals(winner.value):
            raise self._with_mends(MultipleOutputsError(count + 1), winner)
        if not self._mend and sole_value(self._reply).value != winner.source.value:
            raise MultipleOutputsError(2)
        return Reading(record, self._all_mends(winner))

    def _is_attempt(self, broken: Broken) -> bool:
        """Whether text that cannot be read may be the answer, or a correction of it."""
        if broken.is_sketch:
            return False
        if broken.has_key_among(self._target.names):
            return True
        has_unnamed_parts = self._target.shape.is_mapping or not self._target.shape.allows({})
        return has_unnamed_parts and (broken.starts_like_json or broken.is_set_apart)

    def _offers_in(self, found: Found) -> Iterable[_Offer]:
        if not self._mend:
            return [_Offer(found, self._target.open_envelope(found.value), ())]
        unwrapped = self._target.unwrap(found.value, tuple(found.mends))
        return (_Offer(found, value, mends) for value, mends in unwrapped)

    def _sort(self, offer: _Offer) -> None:
        if self._target.is_echo(offer.value):
            self._placeholders.append(offer)
        elif not self._target.resembles(offer.value):
            self._unrelated.append(offer)
        elif is_template(offer.value, self._target.shape):
            self._placeholders.append(offer)
        else:
            self._try(offer, may_mend=self._mend)

    def _try(self, offer: _Offer, *, may_mend: bool) -> None:
        try:
            self._valid.append((offer, self._validate(offer.value)))
        except ContractError as error:
            value, mends = mend_value(offer.value, self._target.shape) if may_mend else (None, [])
            mended = _Offer(offer.source, value, (*offer.mends, *mends))
            if not mends:
                self._invalid.append((offer, error))
            elif is_template(value, self._target.shape):
                self._placeholders.append(mended)
            else:
                self._try(mended, may_mend=False)

    def _count_rivals(self, answer: Json) -> int:
        """How many other answers there are. One that is invalid may still be the one meant."""
        rivals = [offer.value for offer, _ in self._valid]
        doubtful = [offer.value for offer, _ in self._invalid if not describes_fields(offer.value)]
        for offer in self._unrelated:
            doubtful.extend(self._target.attempts_within(offer.value))
        rivals.extend(value for value in doubtful if not self._only_quotes(value, answer))
        return len(set(map(fingerprint, rivals)) - {fingerprint(answer)})

    def _only_quotes(self, value: Json, answer: Json) -> bool:
        """Whether a value says nothing about the fields but what the answer says."""
        if isinstance(answer, list):
            return value in answer
        if not (isinstance(value, dict) and isinstance(answer, dict)):
            return False
        fields = (
            value.keys() if self._target.shape.is_mapping else value.keys() & self._target.names
        )
        return all(name in answer and answer[name] == value[name] for name in fields)

    def _best_explanation(self) -> ExtractionError:
        if self._invalid:
            offer, error = max(reversed(self._invalid), key=lambda pair: _size(pair[0].value))
            return self._with_mends(error, offer)
        for broken in self._reply.broken:
            if broken.was_meant_as_json:
                return broken.to_error()
        if self._placeholders:
            problem = (
                "The reply repeats the schema or a template; fill in values from the document."
            )
            error = ContractError([Issue("", "placeholder", problem)], code="placeholder")
            return self._with_mends(error, self._placeholders[-1])
        if self._unrelated:
            offer = max(self._unrelated, key=lambda offer: _size(offer.value))
            return self._with_mends(self._why_unrelated(offer.value), offer)
        return no_json()

    def _why_unrelated(self, value: Json) -> ContractError:
        try:
            self._validate(value)
        except ContractError as error:
            return error
        problem = f"None of the expected fields is given: {', '.join(sorted(self._target.names))}."
        return ContractError([Issue("", "no_known_field", problem)])

    def _with_mends(self, error: ExtractionError, offer: _Offer) -> ExtractionError:
        error.mends = self._all_mends(offer)
        return error

    def _all_mends(self, offer: _Offer) -> Mends:
        names = self._reply.surroundings(offer.source)
        if not self._mend:
            names = [name if name == "fence" else "prose" for name in names]
        elif len(self._valid) > 1 and len({fingerprint(o.value) for o, _ in self._valid}) == 1:
            names.append("repeated")
        if self._mend and any(other is not offer for other in self._placeholders):
            names.append("schema_echo")
        return tuple(dict.fromkeys([*names, *offer.mends]))


def _size(value: Json) -> int:
    return len(fingerprint(value))
