"""Exports the sweeps' cases to ONNX, and saves each as a workload for its program to race.

The other cases have PyTorch forms whose outputs may differ in shape or order.
"""

import contextlib
import multiprocessing
import os
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import torch

import programs
from pytorch_peer import make_inputs, operation_of

OPSET = 20


def save(case: programs.Case, command: Path, folder: Path) -> None:
    model = folder / f"{case.name}.onnx"
    model.parent.mkdir(parents=True, exist_ok=True)
    holder = torch.nn.Module().eval()
    operation = operation_of(case)
    holder.forward = lambda *inputs: operation(*inputs)
    inputs = tuple(make_inputs(replace(case, device="meta")))
    with contextlib.redirect_stdout(sys.stderr):
        torch.onnx.export(holder, inputs, model, opset_version=OPSET, dynamo=True, verbose=False)
    subprocess.run([command, model, "--save", folder / f"{case.name}.clfuse"], check=True)


def save_some(program: Path, names: Sequence[str], command: Path, folder: Path) -> None:
    """A first run of the cases tells their inputs, and builds their kernels."""
    for case in programs.run_all([program], programs.pattern_for(names)).cases:
        try:
            save(case, command, folder)
        except Exception as error:  # ONNX has no operator for some.
            print(f"{case.name} has no ONNX form: {type(error).__name__}", file=sys.stderr)


def save_all(built: Sequence[Path], pattern: str, command: Path, folder: Path) -> None:
    """`command` is clfuse-onnx."""
    workers = len(os.sched_getaffinity(0))
    with ProcessPoolExecutor(workers, multiprocessing.get_context("fork")) as pool:
        tasks = []
        for program in built:
            names = [name for name in programs.case_names(program, pattern) if "/sweep_" in name]
            for first in range(min(workers, len(names))):
                tasks.append(
                    pool.submit(save_some, program, names[first::workers], command, folder)
                )
        for task in tasks:
            task.result()
