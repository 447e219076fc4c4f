"""What the product costs, alone and beside other ways of doing the same job.

    python -m benchmarks                  everything
    python -m benchmarks cpu quota        some
    python -m benchmarks --quick          small sizes: shows that it all runs, and little else

Needs Linux, PostgreSQL's binaries, and an otherwise idle machine. Every call goes to the simulator
on 127.0.0.1. The first `cpu` run installs the peers under `benchmarks/.envs`.

`measures/` has a module for each subject, `contenders/` the programs that the product is compared
with, and `harness/` what runs and times them.
"""
