"""One result of each kind, for the reports' tests."""

import gate
from tests.helpers import pair, rows

HOSTILE = (
    "a|b\\|c `` @octocat #12 https://example.invalid </details><script>alert(1)</script>"
    "<img src=x onerror=alert(1)>\n::error::boom ##[set-output name=x] \x1b[31m \u202e "
    "``` $x$ ~~y~~"
)


def with_text(sides):
    for side in sides:
        for row in side:
            queue = "refunds" if row["score"] else "billing"
            row["input"] = f"Where is the money for order {row['id'][1:]}?"
            row["output"] = f"Routed to {queue} after reading the whole ticket."
    return sides


def many_checks():
    sides = with_text(
        pair(
            1_200,
            130,
            170,
            slice=lambda case: "abcdef"[0 if case < 60 else case % 6],
            safe=lambda _: 1,
        )
    )
    for index, side in enumerate(sides):
        for case, row in enumerate(side):
            row["latency"] = round((1 + case % 7 / 5) * (1 + index * (0.2 + case % 3 / 10)), 3)
            row["tone"] = 3 + (case + index * (case % 4 == 0)) % 3
    checks = [
        {"name": "accuracy", "delta": "-3pp"},
        {"name": "slice a", "slice": "a"},
        {"metric": "safe", "floor": 0.99},
        {"metric": "tone", "delta": -0.1},
        {"metric": "latency", "lower-is-better": True, "delta": "-10%", "advisory": True},
    ]
    return gate.compare(*sides, checks=checks)


def hostile(**settings):
    def text(_):
        return HOSTILE

    sides = pair(
        40,
        2,
        30,
        input=lambda case: f"{HOSTILE}{case}",
        slice=lambda case: HOSTILE[case % 2 * 9 :],
        model=text,
    )
    for index, side in enumerate(sides):
        for row in side:
            row |= {
                "id": f"{row['id']} {HOSTILE[int(row['id'][1:]) * 3 :]}",
                "output": f"{index}{HOSTILE}",
                HOSTILE: 1,
            }
    checks = [{"metric": "score"}, {"metric": HOSTILE, "lower-is-better": False}]
    return gate.compare(*sides, checks=checks, **settings)


EXAMPLES = {
    "pass": lambda: gate.compare(*pair(100, 8, 4)),
    "fail": lambda: gate.compare(*with_text(pair(50, 1, 9))),
    "inconclusive": lambda: gate.compare(*pair(100, 8, 4), delta=0),
    "lost-cases": lambda: gate.compare(
        rows([1] * 200), rows([None] * 30 + [1] * 170), delta="-5pp"
    ),
    "many-checks": many_checks,
}
