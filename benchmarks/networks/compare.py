"""Times whole networks in clfuse and in PyTorch on the same random weights, and compares outputs.

It needs torch, timm, transformers and safetensors, and no network. benchmarks/build makes the
program that it runs.
"""

# mypy: disable-error-code="import-not-found"

import argparse
import copy
import json
import multiprocessing
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save_file

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
# Of the largest difference from PyTorch's float32 result, over that result's largest magnitude.
FLOAT_TOLERANCE = 1e-4
# A half result may be this many times as far off as PyTorch's own.
HALF_SLACK = 2

torch.set_float32_matmul_precision("highest")
torch.backends.cudnn.allow_tf32 = False
torch.set_grad_enabled(False)


@dataclass(frozen=True)
class Case:
    network: str
    dtype: str
    batch: int
    target: float  # Our speed over that of frozen PyTorch.

    @property
    def name(self) -> str:
        return f"{self.network}/{self.dtype}/{self.batch}"


CASES = [
    Case("resnet50", "float32", 1, 2),
    Case("resnet50", "float32", 32, 2),
    Case("resnet50", "float16", 1, 0.8),
    Case("resnet50", "float16", 32, 1),
    Case("mobilenetv2", "float16", 1, 1),
    Case("mobilenetv2", "float16", 32, 1.3),
    Case("bert", "float16", 1, 1),
    Case("bert", "float16", 32, 1),
]


def random_images(batch: int) -> Any:
    return torch.randn(batch, 224, 224, 3, device=DEVICE).permute(0, 3, 1, 2)


@cache
def model_of(network: str) -> Any:
    torch.manual_seed(0)
    if network == "bert":
        from transformers import BertConfig, BertModel

        with torch.device(DEVICE):
            return BertModel(BertConfig(return_dict=False), add_pooling_layer=False).eval()
    import timm

    # With every norm at its initial values, the activations would vanish or be left untouched.
    model = timm.create_model({"mobilenetv2": "mobilenetv2_100"}.get(network, network)).to(DEVICE)
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1
            module.weight.uniform_(0.2, 0.6)
            module.bias.uniform_(0, 0.5)
    model(random_images(4))
    return model.eval()


def output_of(model: Any, inputs: Any) -> Any:
    result = model(inputs)
    return (result[0] if isinstance(result, tuple) else result).float().cpu()


def microseconds(call: Callable[[], object]) -> float:
    """The median of several rounds of many calls."""

    def seconds_per_call(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        if DEVICE == "cuda":
            torch.cuda.synchronize()
        return (time.perf_counter() - start) / calls

    seconds_per_call(3)
    calls = 1 + int(0.03 / seconds_per_call(1))
    return 1e6 * statistics.median(seconds_per_call(calls) for _ in range(7))


def frozen(model: Any, inputs: Any) -> Callable[[], object]:
    """Compiled with its weights as constants, and on a GPU replayed as a CUDA graph."""
    torch.compiler.reset()
    with torch._inductor.config.patch(freezing=True, compile_threads=1):
        compiled = torch.compile(model, dynamic=False)
        for _ in range(3):
            compiled(inputs)
        if DEVICE != "cuda":
            return lambda: compiled(inputs)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            compiled(inputs)

    def replay() -> object:
        graph.replay()
        return compiled  # It owns the weights that the graph reads.

    return replay


def run_clfuse(case: Case, inputs: Any, folder: Path, options: argparse.Namespace) -> Any:
    """Returns what the program measured, and the output."""
    weights = folder / f"{case.network}.safetensors"
    if not weights.exists():
        state = model_of(case.network).state_dict()
        save_file({name: tensor.contiguous() for name, tensor in state.items()}, weights)
    laid_out = inputs if case.network == "bert" else inputs.permute(0, 2, 3, 1)
    np.save(folder / "input.npy", laid_out.cpu().numpy())
    command = [options.bin / "time_network", case.network, case.dtype, weights]
    command += [folder / "input.npy", folder / "output.npy"]
    command += ["--saved"] * options.cold + ["--profile"] * options.profile
    caches = ("CLFUSE_CACHE_DIR", "CUDA_CACHE_PATH", "POCL_CACHE_DIR") if options.cold else ()
    environment = os.environ | {name: tempfile.mkdtemp(dir=folder) for name in caches}
    printed = subprocess.check_output(command, env=environment)
    return json.loads(printed), torch.from_numpy(np.load(folder / "output.npy")).float()


def peer_of(case: Case) -> tuple[Any, Any]:
    """The model in the case's type, and its inputs."""
    dtype = getattr(torch, case.dtype)
    peer = copy.deepcopy(model_of(case.network)).to(dtype)
    if case.network == "bert":
        return peer, torch.randint(30522, (case.batch, 128), device=DEVICE)
    return peer.to(memory_format=torch.channels_last), random_images(case.batch).to(dtype)


def compare(case: Case, options: argparse.Namespace, ready: Any, turn: Any) -> tuple[str, bool]:
    """Cases compile at the same time, and when all are `ready` each is timed in its `turn`."""
    try:
        peer, inputs = peer_of(case)
        replay = frozen(peer, inputs) if options.frozen else None
    finally:
        ready.wait()
    with turn, tempfile.TemporaryDirectory() as folder:
        return measure(case, peer, inputs, replay, Path(folder), options)


def measure(
    case: Case, peer: Any, inputs: Any, replay: Any, folder: Path, options: argparse.Namespace
) -> tuple[str, bool]:
    """A row of the table, and whether the output was right."""
    exact_inputs = inputs if case.network == "bert" else inputs.float()
    expected = output_of(model_of(case.network), exact_inputs)

    def error_of(output: Any) -> float:
        return float((output - expected).abs().max() / expected.abs().max())

    ours, output = run_clfuse(case, inputs, folder, options)
    allowed = max(FLOAT_TOLERANCE, HALF_SLACK * error_of(output_of(peer, inputs)))
    is_right = error_of(output) <= allowed
    own = 1e6 * ours["seconds"]
    best = microseconds(replay) if replay else None
    verdict = "" if best is None else ": met" if best / own >= case.target else ": **missed**"
    cells = [
        case.name,
        f"{own:.0f}",
        f"{microseconds(lambda: peer(inputs)):.0f}",
        "" if best is None else f"{best:.0f}",
        f"{case.target}x frozen{verdict}",
        ours["launches"],
        f"{ours['arena'] / ours['live']:.2f}",
        f"{ours['first']:.2f} ({ours['builds']} builds)",
        f"{ours['saved']:.2f}" if options.cold else "",
        f"{error_of(output):.1e} of {allowed:.1e}" + ("" if is_right else " **wrong**"),
    ]
    return f"| {' | '.join(map(str, cells))} |", is_right


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    built = Path(__file__).parents[2] / "build/benchmarks/bin"
    parser.add_argument("--bin", type=Path, default=built, help="the folder of time_network")
    parser.add_argument("--filter", default="", help="a regular expression, as 'bert/float16/1$'")
    parser.add_argument("--frozen", action="store_true", help="time torch.compile too: slow")
    parser.add_argument("--cold", action="store_true", help="start from empty caches, and a file")
    parser.add_argument("--profile", action="store_true", help="print the time of each kernel")
    options = parser.parse_args()
    cases = [case for case in CASES if re.search(options.filter, case.name)]
    if not cases:
        parser.error("no case matches: " + ", ".join(case.name for case in CASES))
    heads = ["Case", "clfuse, µs", "Eager", "Frozen", "Target", "Launches", "Arena / live"]
    heads += ["First result, s", "From a file, s", "Error"]
    print("|", " | ".join(heads), "|\n" + "|---" * len(heads) + "|")
    spawn = multiprocessing.get_context("spawn")
    all_right = True
    with spawn.Manager() as manager, ProcessPoolExecutor(len(cases), spawn) as pool:
        ready, turn = manager.Barrier(len(cases)), manager.Lock()
        for outcome in [pool.submit(compare, case, options, ready, turn) for case in cases]:
            row, is_right = outcome.result()
            print(row, flush=True)
            all_right &= is_right
    return 0 if all_right else 1


if __name__ == "__main__":
    sys.exit(main())
