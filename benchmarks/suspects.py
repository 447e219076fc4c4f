"""How many of the suspects of `review` are wrong: `python -m benchmarks.suspects FILE`.

FILE is JSON Lines whose rows have `text`, and `expected` with one field. A simulated model gives
each text its label, but for a tenth, whose labels are moved at random or to the nearest other.
"""

import argparse
import asyncio
import csv
import json
import random
import tempfile
import time
from pathlib import Path

import numpy as np

from pipeline import Job, Pipeline
from pipeline.review.unlikely import encode
from tests.support.helpers import on
from tests.support.simulator import Simulator


async def nearest_labels(truth):
    """For each label, the other whose texts have the nearest mean vector."""
    vectors, given = np.array(await encode(list(truth))), np.array(list(truth.values()))
    labels = sorted(set(truth.values()))
    centres = np.array([vectors[given == label].mean(axis=0) for label in labels])
    centres /= np.linalg.norm(centres, axis=1, keepdims=True)
    cosines = centres @ centres.T - 2 * np.eye(len(labels))
    return {label: [labels[at]] for label, at in zip(labels, cosines.argmax(axis=1), strict=True)}


async def suspects_of(answers, labels, count):
    """The rows of the sheet for a job that gave these answers, and the seconds that it took."""
    job = Job("labels", {"type": "object", "properties": {"label": {"enum": labels}}})
    with (
        tempfile.TemporaryDirectory() as folder,
        Simulator(respond=lambda call: {"label": answers[call.document]}) as sim,
    ):
        async with Pipeline(Path(folder, "p.db")) as pipeline:
            assert (await pipeline.run(job, list(answers), **on(sim))).failed == 0
            began = time.process_time()
            sheet = await pipeline.review(job, suspect=count, output=Path(folder, "sheet.csv"))
        with sheet.file.open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file)), time.process_time() - began


async def main(path, count, seeds):
    rows = map(json.loads, path.read_text().splitlines())
    truth = {row["text"].strip(): next(iter(row["expected"].values())) for row in rows}
    labels = sorted(set(truth.values()))
    ways = {
        "To the nearest": await nearest_labels(truth),
        "At random": {label: [other for other in labels if other != label] for label in labels},
    }
    for way, others in ways.items():
        for seed in range(seeds):
            chance = random.Random(seed)
            moved = chance.sample(list(truth), len(truth) // 10)
            answers = truth | {text: chance.choice(others[truth[text]]) for text in moved}
            found, seconds = await suspects_of(answers, labels, count)
            wrong = [row for row in found if row["text"] in moved]
            mended = sum(row["reason"].endswith(f" {truth[row['text']]}") for row in wrong)
            print(
                f"{way}, seed {seed}: {len(wrong)} of {len(found)} suspects are wrong, and the "
                f"reason has the true label of {mended}; {seconds:.0f} s of CPU",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.suspects", description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--suspect", type=int, default=30)
    parser.add_argument("--seeds", type=int, default=3)
    given = parser.parse_args()
    asyncio.run(main(given.file, given.suspect, given.seeds))
