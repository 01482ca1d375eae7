"""Judges times against a target such as "1x eigen; 2x viennacl or 90% of copy".

Every clause between semicolons must hold, by any one of its alternatives. An alternative is
"N% of PEER" or "Nx PEER" (speeds), or "PEER + N" (microseconds more). The peer "pytorch" is the
faster of "eager" and "compiled".
"""

import re
from collections.abc import Mapping

Times = Mapping[str, float]


def allowed_time(alternative: str, times: Times) -> float | None:
    """The most that clfuse may take, or None if the peer did not run."""
    if match := re.fullmatch(r"([\d.]+)(x|% of) (\w+)", alternative):
        speed = float(match[1]) / (1 if match[2] == "x" else 100)
        return times[match[3]] / speed if match[3] in times else None
    if match := re.fullmatch(r"(\w+) \+ ([\d.]+)", alternative):
        return times[match[1]] + float(match[2]) if match[1] in times else None
    raise ValueError(f"not a target: {alternative!r}")


def clause_holds(clause: str, times: Times) -> bool | None:
    limits = [allowed_time(alternative, times) for alternative in clause.split(" or ")]
    known = [limit for limit in limits if limit is not None]
    return times["clfuse"] <= max(known) if known else None


def verdict(target: str, times: Times) -> str:
    if not target:
        return ""
    if pytorch := [times[mode] for mode in ("eager", "compiled") if mode in times]:
        times = {**times, "pytorch": min(pytorch)}
    outcomes = [clause_holds(clause, times) for clause in target.split("; ")]
    if False in outcomes:
        return "**missed**"
    return "peer not run" if None in outcomes else "met"
