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


REASONING = "Let me think about the order, the invoice and the policy in turn. " * 60
EDITS = {
    "flag": ('{"approved":true,"total":12}', '{"approved":false,"total":12}'),
    "sign": ("if total<limit:\n    approve()", "if total>limit:\n    approve()"),
    "negation": ("The order is covered.", "The order is not covered."),
    "chinese": ("您的订单已经发货预计三天内送达", "您的订单尚未发货预计五天内送达"),
    "indent": ("if ok:\n    ship()\n    bill()", "if ok:\n    ship()\nbill()"),
    "empty": ("Refund approved.", ""),
    "arabic": ("تمت الموافقة على الطلب اليوم.", "تمت الموافقة على الطلب أمس."),
    "answer-last": (f"{REASONING}Answer: 42", f"{REASONING}Answer: 41"),
}


def every_kind():
    """A pull request with each kind of case, five runs of each, and three checks."""
    sides = [], []

    def case(name, before, after, outputs=("Fine.", "Fine."), slice="billing", **fields):
        for side, runs, output in zip(sides, (before, after), outputs, strict=True):
            for run in runs:
                row = {"id": name, "input": f"About {name}?", "slice": slice, "output": output}
                row |= {"score": None if run == "t" else int(run), "safe": 1, "latency": 15_760}
                side.append(
                    row | fields | ({"error": "timed out after 30 s"} if run == "t" else {})
                )

    for name, outputs in EDITS.items():
        case(name, "11111", "00000", outputs, "refunds", tags="tier-1", expected=outputs[0][-40:])
    for row in sides[1]:
        row |= {"reason": "It contradicts the policy.", "trace_url": "https://traces.invalid/1"}
    case("fell", "11110", "00000")
    case("timeouts", "11111", "0tttt")
    case("wobbles", "11101", "10101")
    case("mended", "00000", "11111", ("Wrong.", "Right."))
    case("vital", "00000", "00000", ("Still wrong.", "Wrong again."))
    case("gone", "11111", "")
    case("new", "", "11111")
    case("edited", "11111", "")
    case("edited", "", "11111", input="About edited, and more?")
    for index in range(30):
        case(f"lost-{index}", "11111", "ttttt", slice="shipping")
    for index in range(60):
        case(f"steady-{index}", "11111", "11111", slice=("billing", "shipping")[index % 2])
    for index, row in enumerate(sides[1]):
        row["latency"] += 2_000 + index % 3
    checks = [
        {"name": "latency", "metric": "latency", "lower-is-better": True, "advisory": True},
        {"name": "safety of the answers given to customers", "metric": "safe", "floor": 0.5},
        {"name": "accuracy", "metric": "score", "delta": "-3pp"},
    ]
    return gate.compare(*sides, checks=checks, must_pass=["vital"])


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
