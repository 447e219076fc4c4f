"""What packing gets from one token quota and from one dollar, on reviews of one sentence."""

import json
import random

from tests.support.simulator import Simulator

from ..harness.documents import short_text_of, write_documents
from ..harness.figures import Figure, milliseconds
from ..harness.peers import PEERS
from ..harness.product import JOB, pipeline
from ..harness.provider import simulated_provider
from .quota import steady_mean

TOKENS_A_MINUTE = 1_200_000
LATENCY_SECONDS = 0.5
PACKS = (16, 32)
PRICE = ("--price", "0.4,1.6")  # That of gpt-4.1-mini.
SAMPLE_SIZE = 320
LABELS = {
    "sentiment": ["positive", "neutral", "negative"],
    "category": ["delivery", "billing", "product", "support"],
}


def measure(bench):
    single = summary_of(bench, SAMPLE_SIZE)
    yield from paces(bench, (single["input_tokens"] + single["output_tokens"]) / SAMPLE_SIZE)
    for pack in PACKS:
        share = summary_of(bench, SAMPLE_SIZE, "--pack", pack, "--batch")["cost"] / single["cost"]
        name = f"Price with --pack {pack} --batch, against single live calls"
        yield Figure(name, f"{share:.1%}", share)
    yield from output_tokens(bench)
    alone, packed = (cpu_a_document(bench, pack) for pack in (1, PACKS[0]))
    value = f"{milliseconds(packed)} against {milliseconds(alone)}"
    yield Figure(f"CPU a document with --pack {PACKS[0]}", value, packed / alone)


def output_tokens(bench):
    """Two labels make the smallest usual record, beside which an item's id and quote weigh most."""
    job = bench.folder / "labels.json"
    fields = {name: {"enum": choices} for name, choices in LABELS.items()}
    job.write_text(json.dumps({"type": "object", "properties": fields, "required": list(LABELS)}))
    tokens, wrong = [], 0
    for pack in (1, PACKS[0]):
        db, records = (bench.folder / f"labels-{pack}.{suffix}" for suffix in ("db", "jsonl"))
        with Simulator(respond=lambda call: labels_of(call.document)) as provider:
            model = ("--model", "openai:sim", "--base-url", provider.base_url())
            given = (job, reviews(bench, SAMPLE_SIZE), "--db", db, "-o", records, "--pack", pack)
            pipeline("run", *given, *model)
        tokens.append(sum(call.usage.output_tokens for call in provider.calls))
        found = [json.loads(line) for line in records.read_text(encoding="utf-8").splitlines()]
        right = sum(labels_of(row["text"]).items() <= row.items() for row in found)
        wrong += SAMPLE_SIZE - right
    ratio = tokens[1] / tokens[0]
    yield Figure("Output tokens of packs, for two labels", f"{ratio:.2f}×", ratio)
    yield Figure("Records that are missing or another's", str(wrong))


def labels_of(text):
    choose = random.Random(text).choice
    return {name: choose(choices) for name, choices in LABELS.items()}


def paces(bench, tokens_a_call):
    """A peer could be tuned better, so the ratio is against the most that single calls allow."""
    ceiling = TOKENS_A_MINUTE / tokens_a_call
    size = round(ceiling / 60 * bench.sizes.quota_seconds)
    yield Figure("Documents a minute that the quota allows singly", f"{ceiling:,.0f}")
    # Their limiters open with a minute's burst, so they are paced by their concurrency instead.
    concurrency = int(ceiling / 60 * LATENCY_SECONDS)
    for peer in PEERS if bench.with_peers else ():
        if peer.name != "instructor":
            with under_quota() as provider:
                variables = {"INSTRUCTIONS": whole_prompt()}
                peer.run(reviews(bench, size), size, provider, concurrency, variables)
                pace = pace_of(provider, size)
            yield Figure(f"Documents a minute, {peer.name}", f"{pace:,.0f}", pace / ceiling)
    for pack in (1, *PACKS):
        count = size * min(pack, 7)
        with under_quota() as provider:
            work(bench, count, provider, "--pack", pack)
            pace = pace_of(provider, count)
        yield Figure(f"Documents a minute, --pack {pack}", f"{pace:,.0f}", pace / ceiling)


def under_quota():
    return simulated_provider("--tpm", TOKENS_A_MINUTE, latency_seconds=LATENCY_SECONDS)


def pace_of(provider, documents):
    tokens = [second["tokens"] for second in provider.stats()["seconds"]]
    return 60 * steady_mean(tokens) * documents / sum(tokens)


def whole_prompt():
    """The product's instructions, schema and examples, as one system prompt for the peers."""
    shown = pipeline("prompt", JOB, "Fine.", "--model", "openai:sim", "--json")
    [request] = json.loads(shown.stdout)["requests"]
    return "\n".join(message["content"] for message in request["messages"][:-1])


def reviews(bench, size):
    path = bench.folder / f"reviews-{size}.jsonl"
    write_documents(path, range(size), short_text_of)
    return path


def work(bench, size, provider, *options):
    product = bench.product()
    product.enqueue(reviews(bench, size))
    [finished] = product.work(provider, *PRICE, *options, concurrency=None)
    product.expect_records(size)
    return finished


def summary_of(bench, size, *options):
    with simulated_provider() as provider:
        return json.loads(work(bench, size, provider, *options).stdout)


def cpu_a_document(bench, pack):
    small, large = bench.sizes.cpu
    with simulated_provider() as provider:
        less, more = (work(bench, size, provider, "--pack", pack) for size in (small, large))
    return (more.cpu_seconds - less.cpu_seconds) / (large - small)
