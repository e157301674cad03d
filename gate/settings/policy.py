"""The settings of a comparison, behind every flag, gate.yaml key, action input and keyword."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

from msgspec import Struct

from gate.model import Interval, Method
from gate.settings import parsers as parse
from gate.settings.definition import Given, Setting, parse_all
from gate.settings.figure import Figure, parse_figure
from gate.settings.parsers import Amount, Selector

FORMATS = {".txt": "text", ".md": "markdown", ".json": "json", ".html": "html"}

_DELTA = Setting(
    parse.amount,
    "The improvement that the interval must clear: 0 proves a gain, -2pp rules out a 2-point "
    "loss, -10% is relative to the baseline. Without it, only a shown regression fails",
)
_METHOD = Setting(
    parse.one_of("score", "exact", "normal", "bootstrap"),
    "How the interval is found: score (default), exact, normal or bootstrap",
)
_DIRECTION = Setting(
    parse.flag,
    "For one metric, such as an error rate. A negative delta still tolerates a worsening",
)
_RANGE = Setting(parse.bounds, "The lowest and highest score that a case can have, as in 0..100")
_FLOOR = Setting(
    parse.amount, "Fail if the candidate's own score, on all its scored cases, is worse than this"
)
_STATISTIC = (
    "The number to compare: mean (default), median, p95, pass@5, pass^5, precision, recall, f1 "
    "or macro-f1"
)
_POSITIVE = Setting(parse.label, "The label that precision, recall and f1 are about")
_WEIGHT = Setting(parse.text_or_none, "The field that says how much each case counts, or none")


class CheckPolicy(Struct, frozen=True, kw_only=True):
    """One entry under `checks`. What it leaves out comes from the top level."""

    name: Annotated[str | None, Setting(parse.text, "What the report calls this check")] = None
    metric: Annotated[str | None, Setting(parse.text, "What to compare")] = None
    slice: Annotated[
        Selector | None, Setting(parse.selector, "Only these cases: a slice, a tag or field=value")
    ] = None
    statistic: Annotated[Figure | None, Setting(parse_figure, _STATISTIC)] = None
    positive: Annotated[str | None, _POSITIVE] = None
    weight: Annotated[str | None, _WEIGHT] = None
    delta: Annotated[Amount | None, _DELTA] = None
    method: Annotated[Method | None, _METHOD] = None
    lower_is_better: Annotated[bool | None, _DIRECTION] = None
    range: Annotated[Interval | None, _RANGE] = None
    floor: Annotated[Amount | None, _FLOOR] = None
    advisory: Annotated[bool, Setting(parse.flag, "Report this check, but never block")] = False
    judged: Annotated[
        bool, Setting(parse.flag, "Set false if the judge correction is not for this metric")
    ] = True


def _check(entry: Any) -> CheckPolicy:
    if not isinstance(entry, Mapping):
        raise ValueError("expected entries such as - metric: accuracy")
    given = [
        Given(str(key), value, getattr(key, "place", "checks")) for key, value in entry.items()
    ]
    return CheckPolicy(**parse_all(CheckPolicy, given))


def _report_path(value: Any) -> str:
    if not (path := parse.text(value)).lower().endswith(tuple(FORMATS)):
        raise ValueError(f"expected a file name that ends in {', '.join(FORMATS)}")
    return path


def _provenance(what: str) -> Setting:
    return Setting(
        parse.text, f"{what}, where the files lack it. Twice: baseline, then candidate", many=True
    )


class Policy(Struct, frozen=True, kw_only=True):
    baseline: Annotated[
        str | None,
        Setting(
            parse.text, "The results to compare with: a file, folder, glob, git:PATH or stored:NAME"
        ),
    ] = None
    baseline_wait: Annotated[
        float,
        Setting(
            parse.seconds_or_zero,
            "How long to wait for main's run to store its baseline. Default: 5m",
        ),
    ] = 300
    candidate: Annotated[
        tuple[str, ...],
        Setting(parse.text, "The results of the change: a file, folder or glob", many=True),
    ] = ()
    history: Annotated[
        tuple[Any, ...],
        Setting(parse.results, "An earlier run of main, newest first", many=True),
    ] = ()
    recheck: Annotated[
        str | Callable[..., Any] | None,
        Setting(
            parse.command_or_function,
            "A shell command that runs the cases in the file $GATE_CASES once more, and writes "
            "their results into the folder $GATE_RESULTS. It cannot come from gate.yaml",
        ),
    ] = None
    recheck_budget: Annotated[
        Amount,
        Setting(parse.calls, "The most calls that rechecks may take. Default: 100% of one run"),
    ] = Amount(1, "%")
    recheck_timeout: Annotated[
        float, Setting(parse.seconds, "How long the command may take each time. Default: 30m")
    ] = 1800
    rechecked: Annotated[
        str | None,
        Setting(parse.text, "The results of the rechecks that `gate next` handed out"),
    ] = None
    delta: Annotated[Amount | None, _DELTA] = None
    metric: Annotated[
        tuple[str, ...],
        Setting(
            parse.text, "What to compare. Default: the harness's own, or the known names", many=True
        ),
    ] = ()
    statistic: Annotated[tuple[Figure, ...], Setting(parse_figure, _STATISTIC, many=True)] = ()
    positive: Annotated[str | None, _POSITIVE] = None
    weight: Annotated[str | None, _WEIGHT] = None
    preference: Annotated[
        str | None,
        Setting(parse.text, "The field in which a pairwise judge says which side won"),
    ] = None
    lower_is_better: Annotated[bool | None, _DIRECTION] = None
    range: Annotated[Interval | None, _RANGE] = None
    method: Annotated[Method, _METHOD] = "score"
    confidence: Annotated[
        float, Setting(parse.between(0.49, 0.9999999), "Two-sided confidence. Default: 0.95")
    ] = 0.95
    checks: Annotated[
        tuple[CheckPolicy, ...],
        Setting(_check, "Several checks", many=True, typed=False, in_action=False),
    ] = ()
    must_pass: Annotated[
        tuple[Selector, ...],
        Setting(parse.selector, "Cases that must pass: an id, a tag or field=value", many=True),
    ] = ()
    floor: Annotated[Amount | None, _FLOOR] = None
    rows: Annotated[
        str | None,
        Setting(parse.text, "Where a JSON file keeps its cases, as in results or data.cases"),
    ] = None
    id: Annotated[str | None, Setting(parse.text, "The field that names a case")] = None
    cluster: Annotated[
        str | None, Setting(parse.text_or_none, "The field that groups related cases, or none")
    ] = None
    slice: Annotated[
        tuple[str, ...],
        Setting(
            parse.text_or_none, "A further field to break the result down by, or none", many=True
        ),
    ] = ()
    variant: Annotated[
        tuple[str, ...],
        Setting(
            parse.text,
            "Which prompt or model in a file of several, by name or number. Baseline first",
            many=True,
        ),
    ] = ()
    missing: Annotated[
        str,
        Setting(
            parse.one_of("guard", "fail", "ignore"),
            "Cases the candidate lost: guard (default), fail (score them worst) or ignore",
        ),
    ] = "guard"
    on_inconclusive: Annotated[
        str, Setting(parse.one_of("block", "warn"), "block (default), or warn to exit 0")
    ] = "block"
    on_collapse: Annotated[
        str,
        Setting(
            parse.one_of("fail", "warn"), "fail (default), or warn to go by the interval alone"
        ),
    ] = "fail"
    max_broken: Annotated[
        int | None, Setting(parse.whole(0), "Fail if more cases than this broke for good")
    ] = None
    tried: Annotated[
        int, Setting(parse.whole(1, 100_000), "How many variants the candidate was picked from")
    ] = 1
    unpaired: Annotated[
        bool, Setting(parse.flag, "Compare two runs that have no cases in common")
    ] = False
    judge_counts: Annotated[
        tuple[int, int, int, int] | None,
        Setting(parse.confusion, "Correct for judge error, given tp=N,fn=N,tn=N,fp=N"),
    ] = None
    judge_labels: Annotated[
        str | None,
        Setting(parse.text, "Correct for judge error, given a file with judge and human columns"),
    ] = None
    accept_judge_change: Annotated[
        bool, Setting(parse.flag, "Allow a pass although the judge or the expected answers changed")
    ] = False
    accept_input_change: Annotated[
        bool, Setting(parse.flag, "Pair cases by id although their inputs or the dataset changed")
    ] = False
    factor: Annotated[
        tuple[str, ...],
        Setting(parse.text, "A field, such as the judge model, whose variance counts", many=True),
    ] = ()
    early_stop: Annotated[
        bool, Setting(parse.flag, "Accept a candidate that the seeded stopping rule ended")
    ] = False
    seed: Annotated[
        int, Setting(parse.whole(0, 2**63), "Seeds the bootstrap and the early-stop order")
    ] = 0
    model: Annotated[tuple[str, ...], _provenance("The model")] = ()
    judge: Annotated[tuple[str, ...], _provenance("The judge's version")] = ()
    dataset: Annotated[tuple[str, ...], _provenance("The dataset's version")] = ()
    case_text: Annotated[
        bool, Setting(parse.flag, "Show inputs and outputs in reports. Default: true")
    ] = True
    format: Annotated[
        str,
        Setting(
            parse.one_of(*FORMATS.values()),
            "Standard output: text (default), markdown, json or html",
            in_action=False,
        ),
    ] = "text"
    output: Annotated[
        tuple[str, ...],
        Setting(_report_path, "Another report to write: .txt, .md, .json or .html", many=True),
    ] = ()
    comment: Annotated[
        str | None,
        Setting(
            parse.one_of("on-failure", "always", "never"),
            "When to comment: on-failure (the action's default; also on a caveat), always or never",
        ),
    ] = None
    comment_id: Annotated[
        str, Setting(parse.text, "Keeps the comments and baselines of several gates apart")
    ] = "default"
    config: Annotated[
        str | None,
        Setting(parse.text_or_none, "The policy file, or none. Default: gate.yaml if present"),
    ] = None

    @property
    def rechecks(self) -> bool:
        return bool(self.recheck or self.rechecked)

    @property
    def figures(self) -> list[Figure]:
        """Every statistic that the policy names."""
        return [*self.statistic, *(check.statistic for check in self.checks if check.statistic)]

    @property
    def weights(self) -> list[str]:
        named = self.weight, *(check.weight for check in self.checks)
        return [field for field in named if field and field != "none"]

    @property
    def reads_labels(self) -> bool:
        return any(figure.kind == "labels" for figure in self.figures)

    @property
    def alpha(self) -> float:
        return 1 - self.confidence
