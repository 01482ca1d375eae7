"""Times the networks of the examples against their ONNX exports, on the default device.

It needs what ../networks/compare.py needs, and onnx and onnxscript.
"""

import argparse
import contextlib
import copy
import multiprocessing
import os
import re
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from command import BUILD, check_and_time, parser_for, print_heads, print_row, save_tensors
from exports import export_call

sys.path.append(str(Path(__file__).parents[1] / "networks"))
from compare import CASES, Case, model_of, run_clfuse, torch  # type: ignore[attr-defined]

# Of the largest difference between the two, over the largest magnitude.
TOLERANCES = {"float32": 1e-4, "float16": 2e-2}
# The time from ONNX over that of the typed network.
TARGET = 1.05


def prepare(case: Case, folder: Path, options: argparse.Namespace) -> tuple[Any, float]:
    """Exports the network and builds both its forms. Returns its input and its largest output."""
    folder.mkdir(parents=True)
    dtype = getattr(torch, case.dtype)
    model = copy.deepcopy(model_of(case.network)).to("cpu", dtype)
    if case.network == "bert":
        given = inputs = torch.randint(30522, (case.batch, 128))
    else:  # Both take their images with the channels last.
        given = torch.randn(case.batch, 224, 224, 3).to(dtype)
        inputs = given.permute(0, 3, 1, 2)
    _, output = run_clfuse(case, inputs, folder, options)

    with contextlib.redirect_stdout(sys.stderr):
        export_call(
            model,
            lambda x: model(x)[0] if case.network == "bert" else model(x.permute(0, 3, 1, 2)),
            {"x": given.numpy()},
            folder / "model.onnx",
            not options.torchscript,
        )
    save_tensors(folder, "input", [given.numpy()])
    save_tensors(folder, "output", [output.to(dtype).numpy()])
    check_and_time(options.command, folder, tolerance=0, seconds=0)
    return inputs.numpy(), float(output.abs().max())


def compare(
    case: Case, folder: Path, options: argparse.Namespace, inputs: Any, largest: float
) -> bool:
    """Prints a row of the table, and returns whether the outputs match."""
    typed, _ = run_clfuse(case, torch.from_numpy(inputs), folder, options)
    ours = check_and_time(options.command, folder, TOLERANCES[case.dtype] * largest, seconds=0.4)
    ratio = ours.queued_ms / (1e3 * typed["seconds"])
    print_row(
        case.name,
        ours.launches,
        typed["launches"],
        f"{ours.queued_ms:.3f}",
        f"{1e3 * typed['seconds']:.3f}",
        f"{ratio:.2f}" + ("" if ratio <= TARGET else " **missed**"),
        f"{ours.difference / largest:.1e}" + ("" if ours.matches else " **wrong**"),
    )
    return ours.matches


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("--bin", type=Path, default=BUILD / "benchmarks/bin", help="time_network's")
    parser.set_defaults(cold=False, profile=False)
    options = parser.parse_args()
    cases = [case for case in CASES if re.search(options.filter, case.name)]
    if not cases:
        parser.error("no case matches: " + ", ".join(case.name for case in CASES))
    with tempfile.TemporaryDirectory() as scratch:
        jobs = [(case, Path(scratch) / case.name, options) for case in cases]
        workers = len(os.sched_getaffinity(0))
        with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
            prepared = [pool.submit(prepare, *job) for job in jobs]
        print_heads("Case", "Launches", "Typed", "ONNX, ms", "Typed, ms", "Ratio", "Difference")
        outcomes = [compare(*job, *each.result()) for job, each in zip(jobs, prepared, strict=True)]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
