"""How well a plan's tasks fill teams that are larger than this machine."""

import argparse
import json
import math
import tempfile
from pathlib import Path
from typing import Any

from .compiled import INGOT, output_of
from .measure import print_head, print_row
from .networks import SUITES, prepare

TEAMS = (4, 16, 32, 64)


def rounds_of_work(step: dict[str, Any], threads: int) -> float:
    """The share of a step that its busiest thread does."""
    tier = int(math.log2(threads))
    tasks: int = (
        step["phase_units"] if 0 < step["phased_tier"] <= tier else step["strips"][tier] * step["bands"][tier]
    )
    return math.ceil(tasks / threads) / tasks


def balance(steps: list[dict[str, Any]], threads: int) -> float:
    """The arithmetic of the average thread over that of the busiest, step by step."""
    total: float = sum(step["flops"] for step in steps)
    busiest: float = sum(step["flops"] * rounds_of_work(step, threads) for step in steps)
    return total / threads / busiest


def run(options: argparse.Namespace) -> None:
    print_head("Network", *(f"{threads} threads" for threads in TEAMS))
    with tempfile.TemporaryDirectory() as temporary:
        for name in options.names or SUITES["networks"]:
            model = prepare(name, options.keep or Path(temporary)).model
            plan = json.loads(output_of(INGOT, "explain", model, "--json", "--platform", options.platform))
            print_row([name, *(f"{balance(plan['steps'], threads):.0%}" for threads in TEAMS)])
