"""Deciding whose fault a fault is, and so what follows from it, for live calls and batches.

An error's wording only says what to suspect: no list of phrases is complete, and a document can
put any phrase into an error. It takes evidence to fail a document or to stop a run.
"""

from pipeline.errors import Stopped
from pipeline.extraction.attempts import Attempt, AttemptOutcome, failed
from pipeline.extraction.messages import Reply, Strategy
from pipeline.extraction.prompts import input_tokens
from pipeline.providers.response import Fault, Remedy
from pipeline.worker.evidence import Evidence
from pipeline.worker.route import PASSING, Health
from pipeline.worker.strategy import StrategySelector

_NEVER_REACHED_SECONDS = 30
_SMALL_CAP = 256
_ALL_REJECTED = "Every request is rejected, whatever its text. "
_OF_A_REQUESTS_FORM = ("request_rejected", "too_long", "cap_too_high")


async def triage(
    result: Reply | Fault, attempt: Attempt, selector: StrategySelector, evidence: Evidence
) -> Fault | None:
    """Blame the document (by its attempt's outcome), the request's form or the run (Stopped).

    Returns a fault if none of them is to blame, and the same request should go again.
    """
    if isinstance(result, Reply):
        selector.note_reply(attempt)
    elif result.remedy in PASSING:
        if not await evidence.fails_alone(result):
            return result
        never_fits = result.remedy is Remedy.THROTTLE and evidence.may_be_too_long
        attempt.verdict.outcome = "too_long" if never_fits else "rejected"
    elif result.remedy is Remedy.STEP_DOWN and _is_free_to_step_down(attempt, selector, evidence):
        selector.note_rejection(attempt.strategy, result.message)
    elif result.remedy is Remedy.STOP and result.is_certain:
        raise Stopped(result.code, result.message)
    elif result.remedy is not Remedy.RESEND:
        return await _triage_refusal(result, attempt, selector, evidence)
    return None


def _is_free_to_step_down(attempt: Attempt, selector: StrategySelector, evidence: Evidence) -> bool:
    """Whether an error's wording is reason enough to step down.

    The wording alone will do only where it stops nothing, and no reply speaks against it.
    """
    is_given_up = attempt.strategy != selector.strategy
    return is_given_up or (selector.is_in_doubt and not evidence.others_took_the_strategy)


async def _triage_refusal(
    refusal: Fault, attempt: Attempt, selector: StrategySelector, evidence: Evidence
) -> Fault | None:
    route = evidence.route
    attempt.verdict.outcome = "transport_error"  # This outcome stands if the run stops.
    if not _is_code_enough(refusal, evidence):
        async with route.inquiry:
            # Another request's inquiry may have found the cause meanwhile.
            has_stepped_down = evidence.step.choice.strategy != selector.strategy
            if has_stepped_down or _fits_under_a_lower_cap(evidence):
                return None
            await _stop_if_nothing_passes(refusal, selector, evidence)
            if common := await evidence.fault_common_to_all_requests(refusal):
                return await _handle_common_fault(common, selector, evidence)
    if not _fits_under_a_lower_cap(evidence):
        if refusal.remedy in (Remedy.STOP, Remedy.STEP_DOWN):
            refusal = refusal.unexplained()
        outcome = _outcome_of_own(refusal, attempt, evidence)
        attempt.verdict = failed(outcome, refusal.code, refusal.message)
    return None


async def _stop_if_nothing_passes(
    refusal: Fault, selector: StrategySelector, evidence: Evidence
) -> None:
    """Stop the run if even the plainest request is refused.

    After two refused calls, a wrong key may cost only one more: the plainest check.
    """
    route = evidence.route
    if route.traffic.sent == 2 and not route.largest_answered and refusal.remedy is Remedy.FAIL:
        common = await evidence.check(*_plainest(selector, evidence))
        if common and common.code == refusal.code:
            raise Stopped(common.code, _ALL_REJECTED + common.message)


def _plainest(selector: StrategySelector, evidence: Evidence) -> tuple[Strategy, int]:
    strategy = "prompt" if selector.is_in_doubt else evidence.step.request.prompt.strategy
    return strategy, min(_SMALL_CAP, evidence.route.endpoint.max_output_tokens)


def _is_code_enough(refusal: Fault, evidence: Evidence) -> bool:
    """Whether an error's code is proof enough against the document.

    Even a code that blames the document may be common by the prompt, which all of them share.
    """
    if not refusal.is_certain:
        return False
    if refusal.remedy is Remedy.SHORTEN:
        return evidence.route.largest_answered > 0 and evidence.may_be_too_long
    return refusal.remedy is Remedy.FAIL and evidence.is_the_only_request


def _fits_under_a_lower_cap(evidence: Evidence) -> bool:
    """Whether the endpoint's cap has been lowered since, so that the request deserves a new try."""
    window, step = evidence.route.endpoint.window, evidence.step
    needed = input_tokens(step.request) + window.cap
    return window.cap < step.choice.max_output_tokens and needed <= (window.tokens or needed)


def _outcome_of_own(refusal: Fault, attempt: Attempt, evidence: Evidence) -> AttemptOutcome:
    is_unexplained = refusal.code != "content_filtered" and attempt.status != 403
    if refusal.remedy is Remedy.SHORTEN or (is_unexplained and evidence.may_be_too_long):
        return "too_long"
    return "rejected"


async def _handle_common_fault(
    common: Fault, selector: StrategySelector, evidence: Evidence
) -> Fault | None:
    """A harmless document draws a fault too. Stop, unless a plainer request would pass."""
    endpoint, strategy = evidence.route.endpoint, evidence.step.request.prompt.strategy
    if common.remedy in (*PASSING, Remedy.RESEND):
        return common
    if common.remedy is Remedy.STEP_DOWN:
        selector.note_rejection(strategy, common.message)
        return None
    if _fits_under_a_lower_cap(evidence):
        return None
    if common.code in _OF_A_REQUESTS_FORM and not selector.has_proven(strategy):
        plainest, cap = _plainest(selector, evidence)
        if not (of_plainest := await evidence.check(plainest, cap)):
            if plainest != strategy and await evidence.check(strategy, cap):
                selector.note_rejection(strategy, common.message)
                return None
            if endpoint.window.halve_cap(even_if_given=common.remedy is Remedy.SHORTEN):
                return None
        elif of_plainest.remedy in PASSING:
            return of_plainest
    lead = "" if common.remedy is Remedy.STOP else _ALL_REJECTED
    raise Stopped(common.code, lead + common.message)


def stop_if_outage_is_long(health: Health, fault: Fault, patience_seconds: float) -> None:
    if fault.code == "unreachable" and not health.replies:
        # An address that has never answered is more likely wrong than down.
        patience_seconds = min(patience_seconds, _NEVER_REACHED_SECONDS)
    if not patience_seconds:
        raise Stopped("outage", f"{health.name} is failing. {fault.message}")
    if health.seconds_failing + (fault.retry_after_seconds or 0) > patience_seconds:
        raise Stopped(
            "outage",
            f"{health.name} gives no reply within {patience_seconds:g} seconds. {fault.message} "
            "Check its address and status, or raise --max-outage.",
        )


def batch_rejected(reason: str) -> Stopped:
    return Stopped("batch_rejected", f"The provider rejected the batch. {reason.rstrip('.')}.")
