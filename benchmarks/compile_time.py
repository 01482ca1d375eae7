"""Measures what clfuse costs in the C++ compiler ($CXX, or g++), on generated programs."""

import os
import random
import subprocess
import time
from pathlib import Path

COMPILER = os.environ.get("CXX", "g++")
INCLUDE = Path(__file__).resolve().parents[1] / "include"
FURTHER_EXPRESSIONS = 20

BINDINGS_ONLY = """
#define CL_HPP_TARGET_OPENCL_VERSION 300
#include <CL/opencl.hpp>
int main() {}
"""


def expression(nodes: int, rng: random.Random) -> str:
    """A random tree of exactly so many operators and tensors."""
    if nodes == 1:
        return rng.choice("abcd")
    if nodes == 2 or rng.random() < 0.2:
        function = rng.choice(["exp", "tanh", "abs", "sqrt"])
        return f"cf::{function}({expression(nodes - 1, rng)})"
    left = rng.randint(1, nodes - 2)
    return f"({expression(left, rng)} {rng.choice('+-*/')} {expression(nodes - 1 - left, rng)})"


def program(expressions: int, nodes: int) -> str:
    statements = (f"y = {expression(nodes, random.Random(seed))};" for seed in range(expressions))
    tensors = (f"cf::Tensor<float, 2> {name}(ctx, {{8, 8}});" for name in "abcdy")
    opening = ["#include <clfuse/clfuse.hpp>", "namespace cf = clfuse;", "int main() {"]
    return "\n".join([*opening, "cf::Context ctx;", *tensors, *statements, "}"])


def seconds_to_compile(source: str, attempts: int = 3) -> float:
    """The least of several attempts: other work on the machine can only add time."""
    command = [COMPILER, "-std=c++20", "-O2", f"-I{INCLUDE}", "-xc++", "-c", "-", "-o", os.devnull]
    times = []
    for _ in range(attempts):
        start = time.perf_counter()
        subprocess.run(command, input=source, text=True, check=True)
        times.append(time.perf_counter() - start)
    return min(times)


def compiler_version() -> str:
    return subprocess.check_output([COMPILER, "--version"], text=True).splitlines()[0]


def row(case: str, seconds: float, limit: float) -> list[str]:
    return [case, f"{seconds:.3f}", f"{limit:g} s", "met" if seconds <= limit else "**missed**"]


def large_expression_row() -> list[str]:
    try:
        seconds, result = f"{seconds_to_compile(program(1, 200), attempts=1):.3f}", "met"
    except subprocess.CalledProcessError:
        seconds, result = "", "**missed**"
    return ["a program of one 200-node expression", seconds, "compiles", result]


def rows() -> list[list[str]]:
    bindings = seconds_to_compile(BINDINGS_ONLY)
    one = seconds_to_compile(program(1, 25))
    many = seconds_to_compile(program(1 + FURTHER_EXPRESSIONS, 25))
    return [
        ["a program that only includes CL/opencl.hpp", f"{bindings:.3f}", "", ""],
        row("a program of one 25-node expression, over that", one - bindings, limit=3),
        row("each further 25-node expression", (many - one) / FURTHER_EXPRESSIONS, limit=0.1),
        large_expression_row(),
    ]
