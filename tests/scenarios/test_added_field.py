"""A process dies while an added field is being asked."""

from tests.support.helpers import sql

MORE = """
class Echo(Echo):
    size: int
"""


def test_a_kill_leaves_the_rest_to_be_asked_that_field_alone(sqlite_site, sim):
    site, count, concurrency = sqlite_site, 30, 2
    site.write_input(count)
    site.run().ends_with(0)
    site.write_job(MORE)

    def respond(call):
        if len(sim.calls) == count + 10:
            sim.hold()
        return {"said": "moved", "size": len(call.document)}

    sim.respond = respond
    process = site.run("--concurrency", concurrency)
    sim.wait_for_calls(count + 11)
    process.kill()
    sim.release()
    site.run().ends_with(0)
    found = sql(site.db, "SELECT said, size FROM extracted_echo")
    assert sorted(found) == sorted((f"text {n}", len(f"text {n}")) for n in range(count))
    assert not any('"said"' in call.system for call in sim.calls[count:])
    assert len(sim.calls) <= 2 * count + 2 * concurrency
