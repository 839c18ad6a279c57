"""The G1 from the hoist to a walk and back, in the live graph: simulated, and emulated."""

import argparse

from support.interrupted_walk import interrupted_walk

BACKENDS = {"sim": [], "emulator": ["--backend", "hardware", "--emulate"]}
_SIMULATOR_HZ = 1000.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backends", nargs="*", default=list(BACKENDS))
    parser.add_argument("--seconds", type=float, default=20.0)
    options, more = parser.parse_known_args()
    for name in options.backends:
        walk = ["--robot", "g1", "--cmd", "0.5", "0", "0", *BACKENDS[name], *more]
        run = interrupted_walk(walk, options.seconds, name)
        link_hz, pd_hz = run["link_rate_hz"] or _SIMULATOR_HZ, run["rate_hz"]["pd_controller"] or 0
        print(
            f"{name}: velocity {run['velocity']}, PD {pd_hz:.0f} Hz or {pd_hz / link_hz:.1%} of "
            f"the link's rate, delay {run['delay_ms']['total']['p50']} ms; after Ctrl-C "
            f"{run['mode']}, status {run['status']}, fault {run['fault']}; the base was never "
            f"below {run['lowest_m']:.2f} m; warnings {run['warnings']}"
        )


if __name__ == "__main__":
    main()
