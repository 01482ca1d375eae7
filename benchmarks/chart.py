"""Draws how many times as fast as PyTorch each case is, in a row for each family."""

from pathlib import Path

from matplotlib.figure import Figure

from programs import Results

MODES = {"eager": "against eager PyTorch", "compiled": "against torch.compile"}


def draw(results: Results, path: Path) -> None:
    cases = [case for case in results.cases if "eager" in case.times]
    families = sorted({case.family for case in cases}, reverse=True)
    figure = Figure(figsize=(8, 1.2 + 0.32 * len(families)), layout="constrained")
    axes = figure.subplots()
    for (mode, label), offset in zip(MODES.items(), (0.17, -0.17), strict=True):
        if timed := [case for case in cases if mode in case.times]:
            ratios = [case.times[mode] / case.times["clfuse"] for case in timed]
            rows = [families.index(case.family) + offset for case in timed]
            axes.scatter(ratios, rows, s=18, alpha=0.6, linewidths=0, label=label)
    axes.set_yticks(range(len(families)), families)
    axes.axvline(1, color="grey")
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:.3g}x")
    axes.set_xlabel(f"clfuse's speed on {results.device}, a dot for each case")
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    figure.savefig(path)
