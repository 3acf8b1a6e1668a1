"""Checks every format on a CUDA card, runs compute-sanitizer, and times it beside its peers."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from torch_int4 import int4_seconds

HERE = Path(__file__).resolve().parent
MOST_ROWS = 512
CHECKED_BATCHES = (2, 16, 17, 65, 300, MOST_ROWS + 2)
SANITIZED_ROWS = (1, 3, 65)
TIMED_ROWS = (1, 8, 16, 64, MOST_ROWS)
TIMED_SHAPES = ((4096, 14336), (14336, 4096))
COPIES = 16  # of about 30 MB each at 4 bits, against an L2 of 50 MB


@dataclass(frozen=True)
class Layer:
    format: str
    activations: str
    inputs: int
    outputs: int

    def __str__(self) -> str:
        return f"{self.format}-{self.activations}-{self.inputs}x{self.outputs}"

    def graph(self, prefix: str, activations: str) -> str:
        groups = "GroupSize=128" if self.format.startswith("GPTQ") else ""
        return (
            f"Config Prefix={prefix} MaxBatch={MOST_ROWS} Input ToTensor=x Channels={self.inputs}\n"
            f"QuantizedLinear FromTensor=x ToTensor=y ToChannels={self.outputs} Format={self.format}\n"
            f"Activations={activations} {groups} Output FromTensor=y\n"
        )


def run(folder: Path, *command: object) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"FAILED in {folder.name}: {' '.join(words)}\n{done.stdout}{done.stderr}")
    return done.stdout


def query(fields: str) -> str:
    return run(HERE, "nvidia-smi", "--id=0", f"--query-gpu={fields}", "--format=csv,noheader").strip()


def checked_layers() -> list[Layer]:
    """Ragged sizes, and enough inputs that groups split them, for each row of the table of formats."""
    table = (HERE.parents[1] / "generator/formats.cpp").read_text()
    rows = re.findall(r'\{"(\w+)", +"\w+", +\w+, +(\d+), +(\d+),.*\{\d+, +(\d+),', table)
    return [
        Layer(name, activations, -(-8201 // int(k)) * int(k), -(-133 // int(n)) * int(n))
        for name, k, n, group in rows
        for activations in (("Float", "Int8") if int(group) > 1 else ("Float",))
    ]


def build(layer: Layer, program: str, work: Path, options: argparse.Namespace) -> Path:
    folder = work / f"{program}-{layer}"
    folder.mkdir()
    (folder / "gpu.graph").write_text(layer.graph("Case", layer.activations))
    run(folder, options.ingot, "compile", "gpu.graph", ".", "--platform", "cuda")
    run(folder, options.ingot, "random-params", "gpu.graph", "params")
    if program == "check":
        (folder / "cpu.graph").write_text(layer.graph("Cpu", "Float"))
        run(folder, options.ingot, "compile", "cpu.graph", ".", "--platform", "portable")
        run(folder, "cc", "-O2", "-c", "Cpu.c")
    nvcc = ("nvcc", "-O2", "-lineinfo", f"-arch={options.arch}", "-I.", "-o", program)
    run(folder, *nvcc, HERE / f"{program}.cu", "Case.cu", "Cpu.o" if program == "check" else "-lcublas")
    return folder


def check(layer: Layer, folder: Path, sanitize: bool) -> str:
    command = ("./check", "params", 2e-2 if layer.activations == "Int8" else 2e-3)
    run(folder, *command, 1)
    run(folder, "./check", "params", 2e-3, *CHECKED_BATCHES)
    for tool in ("memcheck", "racecheck", "synccheck") if sanitize else ():
        run(folder, "compute-sanitizer", "--tool", tool, "--error-exitcode", 1, *command, *SANITIZED_ROWS)
    return f"passed {layer}"


def report_times(layer: Layer, folder: Path) -> None:
    weight_bytes = (folder / "params").stat().st_size
    for line in run(folder, "./time", "params", COPIES, *TIMED_ROWS).splitlines():
        rows, ours, cublas, bandwidth = (float(word) for word in line.split())
        share, speedup = weight_bytes / ours / bandwidth, cublas / ours
        met = share >= 0.75 if rows <= 16 else speedup >= (1.5 if rows <= 64 else 0.7)
        int4 = int4_seconds(layer.inputs, layer.outputs, int(rows), COPIES)
        print(
            f"| {layer} | {rows:.0f} | {1e6 * ours:.1f} | {1e6 * cublas:.1f} "
            f"| {'skipped' if int4 is None else f'{1e6 * int4:.1f}'} "
            f"| {share:.0%} of {bandwidth / 1e9:.0f} GB/s | {speedup:.2f} | {'met' if met else 'missed'} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/gpu/run", description=__doc__)
    parser.add_argument("--ingot", type=Path, required=True, help="the compiler; bench/gpu/run supplies it")
    parser.add_argument("--formats", nargs="+", help="check only these")
    parser.add_argument("--timed", nargs="*", default=["Q4_0", "Q4_K", "GPTQ4"], help="the formats to time")
    parser.add_argument("--arch", help="for nvcc; by default the card's own")
    parser.add_argument("--build-only", action="store_true", help="build the programs, which needs no card")
    options = parser.parse_args()
    options.ingot = options.ingot.resolve()
    for tool in ("nvcc",) if options.build_only else ("nvcc", "nvidia-smi"):
        if not shutil.which(tool):
            sys.exit(f"SKIPPED: there is no {tool}")
    if not options.build_only:
        print(query("name,driver_version"))
    options.arch = options.arch or (
        "sm_90a" if options.build_only or query("compute_cap") == "9.0" else "native"
    )

    layers = checked_layers()
    if unknown := {*(options.formats or ()), *options.timed} - {layer.format for layer in layers}:
        parser.error(f"there is no format {', '.join(sorted(unknown))}")
    checked = [layer for layer in layers if not options.formats or layer.format in options.formats]
    timed = [
        Layer(layer.format, layer.activations, *shape)
        for layer in layers
        if layer.format in options.timed
        for shape in TIMED_SHAPES
    ]
    with tempfile.TemporaryDirectory() as work, ThreadPoolExecutor(os.cpu_count()) as pool:
        checks = list(pool.map(lambda layer: build(layer, "check", Path(work), options), checked))
        timers = list(pool.map(lambda layer: build(layer, "time", Path(work), options), timed))
        if options.build_only:
            print(f"built {len(checks) + len(timers)} programs, and ran none")
            return
        sanitize = shutil.which("compute-sanitizer") is not None
        if not sanitize:
            print("SKIPPED: there is no compute-sanitizer")
        for line in pool.map(check, checked, checks, [sanitize] * len(checks)):
            print(line, flush=True)
        print("\n| Layer | Rows | ingot, us | cuBLAS | PyTorch int4 | Of a copy | Times cuBLAS | Target |")
        print("| --- " * 8 + "|")
        for layer, folder in zip(timed, timers, strict=True):
            report_times(layer, folder)


if __name__ == "__main__":
    main()
