"""Checks and times a model with clfuse-onnx."""

# mypy: disable-error-code="import-not-found, attr-defined"

import argparse
import re
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BUILD = Path(__file__).parents[2] / "build"


@dataclass(frozen=True)
class Report:
    matches: bool
    difference: float  # The largest in any output.
    median_ms: float
    queued_ms: float
    launches: int


def parser_for(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--command", type=Path, default=BUILD / "onnx/clfuse-onnx")
    parser.add_argument("--filter", default="", help="a regular expression for the names of cases")
    parser.add_argument("--torchscript", action="store_true", help="use PyTorch's older exporter")
    return parser


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_heads(*heads: str) -> None:
    print_row(*heads)
    print("|---" * len(heads) + "|")


def save_tensors(folder: Path, kind: str, arrays: Iterable[Any]) -> None:
    """As in ONNX's test data: `kind` is "input" or "output"."""
    from onnx.numpy_helper import from_array

    for number, array in enumerate(arrays):
        (folder / f"{kind}_{number}.pb").write_bytes(from_array(array).SerializeToString())


def check_and_time(command: Path, folder: Path, tolerance: float, seconds: float = 2) -> Report:
    """The folder has model.onnx and its test data. The tolerance is absolute."""
    options = ["--check", str(folder), "--rtol", "0", "--atol", str(tolerance)]
    options += ["--bench", "--seconds", str(seconds)]
    words = [str(command.absolute()), str(folder / "model.onnx"), *options]
    run = subprocess.run(words, stdout=subprocess.PIPE, text=True, check=False)
    times = re.search(r"median (\S+) ms.* (\S+) ms back to back; (\d+) launches", run.stdout)
    if times is None:
        raise SystemExit(f"{command} could not run the model in {folder}")
    differences = map(float, re.findall(r"largest difference (\S+)", run.stdout))
    largest = max(differences, default=float("nan"))
    return Report(run.returncode == 0, largest, float(times[1]), float(times[2]), int(times[3]))
