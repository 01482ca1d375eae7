"""Runs the Google Benchmark programs and reads their results."""

import json
import re
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

INTERFACES = ("clfuse", "recorded", "onnx")
CONTENDERS = (
    *INTERFACES,
    "copy",
    "raw",
    "eigen",
    "viennacl",
    "openblas",
    "clblast",
    "eager",
    "compiled",
)


@dataclass
class Case:
    name: str
    inputs: str
    target: str
    error: str
    times: dict[str, float]  # Microseconds per call, by contender.
    errors: dict[str, float] = field(default_factory=dict)  # Relative, root-mean-square.
    device: str = "cpu"  # As PyTorch names it.
    family: str = ""  # Its file in cases/.

    @property
    def sweep(self) -> str:
        """The TYPE of a case named "operation/sweep_TYPE/shape", or nothing."""
        return self.name.partition("/sweep_")[2].partition("/")[0]


@dataclass
class Results:
    device: str = ""
    cases: list[Case] = field(default_factory=list)


def case_name(listed: str) -> str:
    return listed.partition("/iterations:")[0]


def read_case(record: dict[str, Any], on_gpu: bool, family: str) -> Case:
    inputs, _, target = record.get("label", "").partition(" | ")
    return Case(
        name=case_name(record["name"]),
        inputs=inputs,
        target=target,
        error=record.get("error_message", ""),
        times={name: record[name] for name in CONTENDERS if name in record},
        errors={"clfuse": record.get("error", 0)},
        device="cuda" if on_gpu else "cpu",
        family=family,
    )


def programs_in(folder: Path) -> list[Path]:
    return sorted(folder.resolve().glob("bench_*"))


def case_names(program: Path, pattern: str) -> list[str]:
    command = [str(program), f"--benchmark_filter={pattern}", "--benchmark_list_tests"]
    listed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [case_name(line) for line in listed.split()]


def pattern_for(names: Sequence[str]) -> str:
    return f"^({'|'.join(map(re.escape, names))})/iterations:"


def run_all(programs: Sequence[Path], pattern: str, *options: str) -> Results:
    """Runs the cases whose names match."""
    results = Results()
    for program in programs:
        print(f"Running {program.name}", file=sys.stderr)
        command = [str(program), f"--benchmark_filter={pattern}", "--benchmark_format=json"]
        process = subprocess.run([*command, *options], capture_output=True, text=True, check=False)
        if process.returncode != 0:
            error = f"exit status {process.returncode}: {process.stderr}"
            results.cases.append(Case(program.name, inputs="", target="", error=error, times={}))
        elif process.stdout:  # There is none if the filter matches nothing here.
            report = json.loads(process.stdout)
            results.device = report["context"]["device"]
            on_gpu = report["context"]["device_kind"] == "gpu"
            family = program.name.removeprefix("bench_")
            results.cases += (read_case(record, on_gpu, family) for record in report["benchmarks"])
    return results
