"""Peak memory with many large documents."""

import json

from ..harness.bench import DATABASES
from ..harness.documents import text_of
from ..harness.figures import Figure
from ..harness.processes import expect
from ..harness.provider import simulated_provider

DOCUMENT_BYTES = 9_000_000


def measure(bench):
    count = bench.sizes.large_documents
    documents = write_large_documents(bench.folder / "large.jsonl", count)
    for database in DATABASES:
        product = bench.product(database)
        with simulated_provider(latency_seconds=0.01) as provider:
            runs = {"enqueue": product.enqueue(documents), "work": product.work(provider)[0]}
        runs["export"] = product.export(bench.folder / "exported.jsonl")
        expect("finished documents", product.counts()["succeeded"], count)
        for command, finished in runs.items():
            yield Figure(
                f"Peak memory of {command}, {count} documents of 9 MB, {database}",
                f"{finished.peak_megabytes:.0f} MB",
            )


def write_large_documents(path, count):
    """One emoji makes Python keep a whole text at four bytes a character, the worst case."""
    body = " ".join(map(text_of, range(40_000))).encode()[: DOCUMENT_BYTES - 20]
    with path.open("w", encoding="utf-8") as file:
        for number in range(count):
            row = {"id": f"d{number}", "text": f"{number} 🙂 {body.decode(errors='ignore')}"}
            print(json.dumps(row, ensure_ascii=False), file=file)
    return path
