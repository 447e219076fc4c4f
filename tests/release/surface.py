"""Descriptions of the public surface, made alike of a release and of today's code."""

import inspect
import json
import re
from pathlib import Path

import pipeline
from tests.release.commands import command_group
from tests.release.scenario import note, write_lines
from tests.support.helpers import column

_PLAIN = (str, int, float, bool, type(None))


def commands():
    return {name: _command(command) for name, command in command_group().commands.items()}


def _command(command):
    arguments, flags = [], {}
    for each in command.params:
        facts = {"required": each.required, "many": each.multiple or each.nargs == -1}
        if each.param_type_name == "argument":
            arguments.append(facts)
            continue
        facts["takes_value"] = not each.is_flag
        facts["default"] = each.default if isinstance(each.default, _PLAIN) else None
        facts["variable"] = each.envvar
        flags |= dict.fromkeys([*each.opts, *each.secondary_opts], facts)
    return {"arguments": arguments, "flags": flags}


def callables():
    found = {name: getattr(pipeline, name) for name in pipeline.__all__}
    for name, method in inspect.getmembers(pipeline.Pipeline, callable):
        if not name.startswith("_"):
            found[f"Pipeline.{name}"] = method
    return found


def parameters(function):
    try:
        declared = inspect.signature(function).parameters.values()
    except ValueError:  # An exception with no constructor of its own has no signature.
        return {}
    found = {}
    for position, each in enumerate(declared):
        if each.kind in (each.VAR_KEYWORD, each.VAR_POSITIONAL):
            continue
        facts = found[each.name] = {"required": each.default is each.empty}
        if each.kind is not each.KEYWORD_ONLY:
            facts["position"] = position
        if isinstance(each.default, _PLAIN):
            facts["default"] = each.default
    return found


def error_bases():
    errors = {
        name: each
        for name, each in callables().items()
        if isinstance(each, type) and issubclass(each, Exception)
    }
    known = errors | {"ValueError": ValueError}
    return {
        name: [base for base in known if issubclass(error, known[base])]
        for name, error in errors.items()
    }


def documented_columns(checkout):
    reference = (checkout / "docs/tables.md").read_text("utf-8").partition("## Reference")[2]
    return {
        section.split()[0]: re.findall(r"`(\w+)`", " ".join(re.findall(r"(?m)^\|[^|]*", section)))
        for section in reference.split("\n### ")[1:]
    }


def job_versions(checkout):
    files = [*checkout.glob("jobs/*.py"), *checkout.glob("jobs/*.toml")]
    named = {name: name for name in ("feedback", "news", "ticket")}
    named |= {f"jobs/{file.name}": str(file) for file in sorted(files)}
    jobs = {key: pipeline.load_job(given) for key, given in named.items()}
    return {key: {"name": job.name, "version": job.version} for key, job in jobs.items()}


def identities(user):
    """The ids and text hashes that inputs get. A change would have them paid for again."""
    Path("folder/below").mkdir(parents=True)
    files = {
        "plain.csv": 'text\nNo id.\n  Spaces.  \n"Two\r\nlines."\n没有编号。🙂\nCafe\u0301\n',
        "fields.csv": "title,body\nKettle,It leaks.\n",
        "lines.txt": "One line.\nAnother.\n",
        "letter.txt": "Dear all,\r\nthanks. \n",
        "numbers.jsonl": '{"id": 7, "text": "a"}\n{"id": "007", "text": "b"}\n',
        "folder/below/a.md": "# Below\n",
    }
    for name, text in files.items():
        Path(name).write_bytes(text.encode())
    found = {}
    for given in (
        "plain.csv",
        "plain.csv --id-prefix {file}-",
        "fields.csv --text-field title --text-field body",
        "lines.txt --input-format lines",
        "letter.txt",
        "numbers.jsonl",
        "folder",
    ):
        user.db = f"identities{len(found)}.db"
        user.ask("enqueue", "notes.py", *given.split())
        query = "SELECT id || ' ' || text_hash FROM pipeline_documents ORDER BY id"
        found[given] = column(user.db, query)
    pipeline.run(
        pipeline.load_job("notes.py"),
        ["A bare text.", ("pair", "A pair."), {"text": "A dict."}],
        db="python.db",
        model="openai:sim",
        base_url=user.sim.base_url("openai"),
    )
    return found | {"Python rows": column("python.db", query)}


def json_keys(user):
    """Gives every command once."""
    ask, model = user.ask, user.model
    write_lines("labelled.jsonl", [{"id": "l1", "text": "Hi.", "expected": note("Hi.")}])
    write_lines("thanks.jsonl", [{"id": "t2", "text": "nobody"}])
    user.run("thanks", "--max-failed", "1")
    said = {
        "migrate": ask("migrate"),
        "enqueue": ask("enqueue", "news", "news.jsonl"),
        "work": ask("work", "news", *model),
        "run": user.run("feedback", status=4),
        "backfill": ask("backfill", "feedback"),
        "status": ask("status"),
        "status JOB": ask("status", "feedback"),
        "export": ask("export", "news", "-o", "out.jsonl"),
        "show": ask("show", "news", "n1"),
        "failures": ask("failures", "feedback"),
        "revalidate": ask("revalidate", "feedback", "--successes"),
        "resolve": ask("resolve", "feedback", "resolved", "record.json"),
        "replay": ask("replay", "feedback"),
        "settle": ask("settle", "thanks", "t2", "--not-happened"),
        "probe": ask("probe", "notes.py", "labelled.jsonl", "--trials", 2, *model),
        "eval": ask("eval", "notes.py", "labelled.jsonl", *model),
        "report": ask("report", "news", "-o", "report.html"),
        "forget": ask("forget", "feedback", "twin"),
        "prune": ask("prune", "--older-than", "30d"),
        "an error": ask("status", "unknown", status=2),
    }
    said["an exported line"] = json.loads(Path("out.jsonl").read_text("utf-8").splitlines()[0])
    return {name: sorted(set(_paths(value))) for name, value in said.items()}


def _paths(value, prefix=""):
    if isinstance(value, list):
        for item in value:
            yield from _paths(item, prefix)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield prefix + key
            yield from _paths(item, f"{prefix}{key}.")
