#!/usr/bin/env python3
"""Runs the built benchmarks and prints each case against its peers and its target, in Markdown.

Fails if a result is wrong. A missed target is only reported.
"""

import argparse
import importlib.util
import itertools
import statistics
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import compile_time
import programs
import targets


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(row), "|", flush=True)


def case_row(case: programs.Case, peers: Sequence[str]) -> list[str]:
    if case.error:
        return [case.name, *[""] * (len(peers) + 6), "**failed**"]
    times = case.times
    own, copy = times["clfuse"], times["copy"]
    return [
        case.name,
        case.inputs.partition(":")[0],
        f"{own:.1f}",
        f"{copy:.1f}",
        f"{copy / own:.1%}",
        *(
            f"{times[peer]:.1f} ({times[peer] / own:.2f}x)" if peer in times else ""
            for peer in peers
        ),
        " / ".join(f"{error:.1e}" for error in case.errors.values()),
        case.target,
        targets.verdict(case.target, times),
    ]


def print_cases(results: programs.Results) -> None:
    measured = {name for case in results.cases for name in case.times}
    peers = [name for name in programs.CONTENDERS if name in measured - {"clfuse", "copy"}]
    print(f"{results.device}. In brackets: how many times as fast as that peer clfuse is.\n")
    own_columns = ["case", "first input", "clfuse µs", "copy µs", "% of copy"]
    print_table(
        [*own_columns, *(f"{peer} µs" for peer in peers), "error / eager's", "target", "result"],
        (case_row(case, peers) for case in results.cases),
    )


def print_sweeps(cases: Sequence[programs.Case]) -> None:
    speeds: dict[str, list[float]] = {}
    for case, interface in itertools.product(cases, programs.INTERFACES):
        if case.sweep and {"eager", interface} <= case.times.keys():
            speed = case.times["eager"] / case.times[interface]
            speeds.setdefault(f"{case.sweep}, {interface}", []).append(speed)
    for name, ratios in speeds.items():
        mean = statistics.geometric_mean(ratios)
        print(f"\n{len(ratios)} shapes in {name}: {mean:.2f}x PyTorch, at least {min(ratios):.2f}x")


def add_pytorch_times(cases: Sequence[programs.Case]) -> None:
    if importlib.util.find_spec("torch") is None:
        print("PyTorch is not installed: leaving it out", file=sys.stderr)
        return
    import pytorch_peer

    pytorch_peer.add_times([case for case in cases if not case.error])


def run_cases(options: argparse.Namespace) -> programs.Results:
    built = programs.programs_in(options.bin)
    if not options.onnx:
        return programs.run_all(built, options.filter)
    import onnx_forms

    with tempfile.TemporaryDirectory() as folder:
        onnx_forms.save_all(built, options.filter, options.onnx.absolute(), Path(folder))
        return programs.run_all(built, options.filter, "--onnx", folder)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    built = Path(__file__).resolve().parents[1] / "build/benchmarks/bin"
    parser.add_argument("--bin", type=Path, default=built, help="the folder of bench_* programs")
    parser.add_argument("--filter", default=".", help="a regular expression for the cases to run")
    parser.add_argument("--no-pytorch", action="store_true", help="leave PyTorch out")
    parser.add_argument("--onnx", type=Path, help="clfuse-onnx, to time sweeps as ONNX too")
    parser.add_argument("--chart", type=Path, help="draw the ratios to PyTorch, with Matplotlib")
    parser.add_argument("--compile-time", action="store_true", help="time the C++ compiler instead")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    if options.compile_time:
        print(f"{compile_time.compiler_version()}, -O2\n")
        print_table(["case", "seconds", "target", "result"], compile_time.rows())
        return

    results = run_cases(options)
    if not results.cases:
        sys.exit(f"No program in {options.bin} has a case that matches {options.filter!r}")
    if not options.no_pytorch:
        add_pytorch_times(results.cases)
    print_cases(results)
    print_sweeps(results.cases)
    if options.chart:
        import chart

        chart.draw(results, options.chart)
    if errors := [f"{case.name}: {case.error}" for case in results.cases if case.error]:
        sys.exit("\n".join(errors))


if __name__ == "__main__":
    main()
