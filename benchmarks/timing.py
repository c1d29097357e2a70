"""Side-by-side timing, and Markdown tables."""

import time


def best_times(contestants, seconds=0.25, rounds=3):
    """Each callable's least time. They take turns, with a pause for the last one's threads."""
    best = dict.fromkeys(contestants, float("inf"))
    for _ in range(rounds):
        for name, run in contestants.items():
            time.sleep(0.15)
            run()
            stop, calls = time.perf_counter() + seconds, 0
            while time.perf_counter() < stop or calls < 3:
                start = time.perf_counter()
                run()
                best[name] = min(best[name], time.perf_counter() - start)
                calls += 1
    return best


def duration(seconds):
    value, unit = (seconds, "s") if seconds >= 1 else (seconds * 1e3, "ms")
    value, unit = (value, unit) if value >= 1 else (value * 1e3, "µs")
    return f"{value:.3g} {unit}"


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))
