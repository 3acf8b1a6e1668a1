"""The benchmark's command line."""

import argparse
import importlib

from .measure import cpu_name, measure_limits


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description="Times ingot beside its peers.")
    parser.add_argument("suite", nargs="?", default="networks", choices=["networks"])
    parser.add_argument("names", nargs="*", help="the cases to run, if not the usual ones")
    parser.add_argument("--platform", default="native")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=7, help="how often each contender takes its turn")
    parser.add_argument("--profile", action="store_true", help="print each step's time beside its limits")
    options = parser.parse_args()

    print(f"{cpu_name()}, platform {options.platform}")
    limits = {threads: measure_limits(options.platform, threads) for threads in options.threads}
    for threads, limit in limits.items():
        print(f"Limits on {threads} thread(s): {limit.float_gflops:.0f} GFLOP/s, {limit.read_gbps:.1f} GB/s")
    importlib.import_module(f".{options.suite}", __package__).run(options, limits)


main()
