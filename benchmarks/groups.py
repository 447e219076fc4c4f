"""How good and how costly `group` is: `python -m benchmarks.groups MEASURE [DATA]`.

`themes` reads DATA/themes_en_banking77.jsonl, whose rows have `text` and `expected.theme`.
`names` reads DATA/names_en_reuters.jsonl, whose rows have `mentions` with `name` and `entity`.
`scale` makes up 100,000 values and their vectors.
"""

import argparse
import asyncio
import csv
import json
import os
import shutil
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from itertools import combinations
from pathlib import Path
from statistics import mean

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.stats.contingency import crosstab

from pipeline import Job, Pipeline
from tests.support.helpers import command, on, sql
from tests.support.simulator import Simulator

JOB = Job("given", list[str])
FIELD = "items"
FOLDS = 15


async def store(db, lists):
    """Each document's record is the list of values under its id."""
    rows = [(id, json.dumps({"items": values})) for id, values in lists.items()]
    with Simulator(respond=lambda call: call.document) as sim:
        async with Pipeline(db) as pipeline:
            assert (await pipeline.run(JOB, rows, **on(sim))).failed == 0


async def group(db, **options):
    async with Pipeline(db) as pipeline:
        return await pipeline.group(JOB, FIELD, **options)


def by_value(db, column):
    return dict(sql(db, f"SELECT value, {column} FROM grouped_given"))


def read_rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def matched_accuracy(truth, found):
    """Under the best one-to-one matching. A value without a group is wrong."""
    placed = [text for text in truth if found[text]]
    table = crosstab([truth[text] for text in placed], [found[text] for text in placed]).count
    return table[linear_sum_assignment(table, maximize=True)].sum() / len(truth)


async def themes(data, folder):
    truth = {
        r["text"]: r["expected"]["theme"] for r in read_rows(data / "themes_en_banking77.jsonl")
    }
    documents = {str(number): [text] for number, text in enumerate(truth)}
    db, count = folder / "themes.db", len(set(truth.values()))

    await store(db, dict(list(documents.items())[: len(documents) // 2]))
    await group(db, groups=count)
    before = by_value(db, "group_id")
    await store(db, documents)
    after = by_value(db, "group_id")
    moved = sum(after[text] != id for text, id in before.items())
    print(f"Told the count, in two halves: {matched_accuracy(truth, after):.3f}; {moved} moved")

    await group(db, reset=True)
    print(f"Told the count, at once: {matched_accuracy(truth, by_value(db, 'group_id')):.3f}")

    # Each fold teaches on a copy, so that nothing is encoded again.
    sql(db, "UPDATE pipeline_groupings SET settings = json_set(settings, '$.count', NULL)")
    done = await group(db, reset=True)
    accuracy = matched_accuracy(truth, by_value(db, "group_id"))
    print(f"Told nothing: {accuracy:.3f}, in {done.groups} themes with {done.waiting} waiting")

    of_theme, scores = defaultdict(list), []
    for text, theme in truth.items():
        of_theme[theme].append(text)
    for fold in range(FOLDS):
        held_out = {text for texts in of_theme.values() for text in texts[fold::FOLDS]}
        with (folder / "sheet.csv").open("w", newline="") as file:
            taught = [item for item in truth.items() if item[0] not in held_out]
            csv.writer(file).writerows([("value", "group"), *taught])
        copy = shutil.copy(db, folder / f"fold{fold}.db")
        await group(copy, reset=True, from_=folder / "sheet.csv")
        found = by_value(copy, "group_name")
        scores += [found[text] == truth[text] for text in held_out]
    print(f"Taught {len(taught) / count:.0f} examples a theme: {mean(scores):.3f}")


async def names(data, folder):
    rows = read_rows(data / "names_en_reuters.jsonl")
    db = folder / "names.db"
    await store(db, {row["id"]: [each["name"] for each in row["mentions"]] for row in rows})
    await group(db, as_="names")
    mentions = {
        (row["id"], each["name"], each["entity"]) for row in rows for each in row["mentions"]
    }
    for label, same in (("Equal spelling", str), ("group", by_value(db, "group_id").get)):
        pairs = Counter(
            (one[2] == other[2], same(one[1]) == same(other[1]))
            for one, other in combinations(mentions, 2)
            if one[0] != other[0]
        )
        hits, wrong, missed = pairs[True, True], pairs[False, True], pairs[True, False]
        precision, f1 = hits / (hits + wrong), 2 * hits / (2 * hits + wrong + missed)
        print(f"{label}: F1 {f1:.3f} at precision {precision:.3f}, of {hits + missed} true pairs")


async def scale(_, folder):
    """Nine values in ten lie around one of 300 centres, and the rest are like no other."""
    chance, db = np.random.default_rng(0), folder / "scale.db"
    centres = chance.normal(size=(300, 384))

    def embed(text):
        number = int(text.split()[-1])
        centre = centres[number // 10 % len(centres)] if number % 10 else 0
        return (100 * (centre + 0.7 * chance.normal(size=384))).astype(int).tolist()

    await store(db, {str(d): [f"value {100 * d + n}" for n in range(100)] for d in range(1000)})
    with Simulator() as sim:
        sim.embed = embed
        timed("With encoding", db, "--encoder", "openai:sim", "--base-url", sim.base_url("openai"))
    timed("Themes", db, "--reset")
    timed("Themes, told the count", db, "--reset", "--groups", 300)
    timed("Names", db, "--reset", "--as", "names")


def timed(label, db, *flags):
    began = time.monotonic()
    arguments = command("group", JOB.name, FIELD, "--db", db, *flags)
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        said = " ".join(process.stdout.read().split())
        usage = os.wait4(process.pid, 0)[2]
    seconds, cpu = time.monotonic() - began, usage.ru_utime + usage.ru_stime
    print(f"{label}: {seconds:.0f} s, {cpu:.0f} s of CPU, {usage.ru_maxrss // 1024} MB. {said}")


if __name__ == "__main__":
    measures = {"themes": themes, "names": names, "scale": scale}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.groups", description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("data", type=Path, nargs="?", default=Path())
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(measures[given.measure](given.data, Path(scratch)))
