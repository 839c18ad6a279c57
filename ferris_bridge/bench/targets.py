"""The speed and memory that the project holds itself to."""

from typing import Any


def check(result: dict[str, Any]) -> list[dict[str, Any]]:
    """Each target with its measured value, and whether that meets it."""
    ours, stock, graph = result["pd"]["ours"], result["pd"]["stock"], result["graph"]
    at_least = {
        "PD rate, Hz": (ours["rate_hz"], 990),
        "eval, robot-seconds a second": (result["eval_robot_seconds_per_s"], 100),
    }
    if codec := result.get("go2_codec"):
        for way in "encode", "decode":
            ratio = codec[f"stock_{way}_us"] / codec[f"{way}_us"]
            at_least[f"Go2 {way}, times stock's speed"] = ratio, 20
    at_most = {
        "median time over stock's": (ours["p50_us"] / stock["p50_us"], 0.6),
        "99th percentile over stock's": (ours["p99_us"] / stock["p99_us"], 1.0),
        "CPU over stock's": (ours["cpu_cores"] / stock["cpu_cores"], 0.35),
        "graph's cores": (graph["cpu_cores"], 1.0),
        "graph's memory, MB": (graph["memory_mb"], 1000),
        "graph's memory growth, MB": (graph["memory_growth_mb"], 5),
        "graph ready, s": (graph["ready_s"], 8),
    }
    return [
        {"name": name, "value": round(value, 3), bound: limit, "ok": sign * value <= sign * limit}
        for bound, sign, targets in (("at_least", -1, at_least), ("at_most", 1, at_most))
        for name, (value, limit) in targets.items()
    ]
