"""The benchmark's command line."""

import argparse
import importlib
from pathlib import Path

from .free_cores import least_width
from .limits import measure_limits
from .measure import cpu_name


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description="Times ingot beside its peers.")
    parser.add_argument(
        "suite",
        nargs="?",
        default="networks",
        choices=["networks", "small", "examples", "int16", "quantized", "layers", "balance"],
    )
    parser.add_argument("names", nargs="*", help="the cases to run, if not the usual ones")
    parser.add_argument("--platform", default="native")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=7, help="how often each contender takes its turn")
    parser.add_argument(
        "--costs", action="store_true", help="for networks: also building, loading and batches"
    )
    parser.add_argument("--keep", type=Path, help="for networks: a folder in which to keep the model files")
    parser.add_argument("--rows", type=int, nargs="+", default=[1, 4, 7, 16, 67, 512], help="for quantized")
    parser.add_argument(
        "--shapes", nargs="+", default=["4096x14336", "2048x5632", "576x1536"], help="for quantized"
    )
    parser.add_argument("--alone", action="store_true", help="for quantized: leave out the peers")
    parser.add_argument(
        "--free-cores",
        type=float,
        metavar="WIDTH",
        help="for quantized: wait for rounds in which each thread can issue so many instructions a cycle",
    )
    options = parser.parse_args()

    print(f"{cpu_name()}, platform {options.platform}")
    for threads in options.threads:
        limit = measure_limits(options.platform, threads, trials=5)
        print(
            f"Limits on {threads} thread(s): {limit.float_gflops:.0f} GFLOP/s, "
            f"{limit.int8_gops:.0f} int8 GOP/s, {limit.read_gbps:.1f} GB/s, "
            f"{least_width(threads):.1f} instructions a cycle"
        )
    module = options.suite if options.suite in ("quantized", "layers", "balance") else "networks"
    importlib.import_module("." + module, __package__).run(options)


main()
