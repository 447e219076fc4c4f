"""What an estimate takes for granted, in words."""

from pipeline.display import counted
from pipeline.extraction.model import Model
from pipeline.extraction.prompts import prompt_tokens
from pipeline.measure.estimating.bills import Bill
from pipeline.measure.estimating.calls import Work
from pipeline.measure.estimating.texts import Past


def assumptions(
    work: Work, likely: Bill, model: Model, past: Past, batch: bool, is_priced_by_past: bool
) -> list[str]:
    if not work:
        return []

    def count(kind: str) -> int:
        return round(sum(call.calls * weight for call, weight in work if call.kind == kind))

    source = "--price" if model.price else "its price list"
    source = "what its earlier calls cost" if is_priced_by_past else source
    price = f"Calls go to {model.name} at the {'batch' if batch else 'live'} price, by {source}."
    prefix = max(prompt_tokens(call.prompt) for call, _ in work)
    cached = "read from the cache after its first call" if likely.cached_tokens else "paid in full"
    unsure = ", which a batch does not promise" if batch and likely.cached_tokens else ""
    merges = f", and merged in up to {counted(count('merge'), 'call')}" if count("merge") else ""
    said = {
        price: likely.cost is not None,
        f"The price of {model.name} is not known: give --price IN,OUT.": likely.cost is None,
        f"The prompt of about {prefix:,} tokens is {cached}{unsure}.": True,
        "A token is four ASCII characters, or one character of another script.": not (
            past.documents and past.is_same_request
        ),
        _replies(likely, past): True,
        f"Long texts are read in {counted(count('chunk'), 'chunk')}{merges}.": count("chunk"),
        f"Short texts go in {counted(count('pack'), 'pack')}, and few are asked again singly.": (
            count("pack")
        ),
        "Each document takes one round of tools.": work[0][0].job.tools and not past.documents,
    }
    return [words for words, applies in said.items() if applies]


def _replies(likely: Bill, past: Past) -> str:
    each = f"Replies average {likely.output_tokens // max(1, likely.calls):,} tokens"
    earlier = counted(len(past.documents), "document")
    if not past.documents:
        return (
            f"{each}, going by the schema, the examples and each text's length, with no reasoning "
            "and no repairs. A small run with --limit would narrow the range."
        )
    if past.is_same_request:
        return f"{each}. That, the input's tokens and the repairs go by {earlier} sent so far."
    return f"{each}. That and the repairs go by {earlier} sent with another prompt or model."
