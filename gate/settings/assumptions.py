"""The settings of `gate plan`."""

from typing import Annotated

from msgspec import Struct

from gate.settings import parsers as parse
from gate.settings.definition import Setting

_SHARE = parse.between(0, 1)


class Assumptions(Struct, frozen=True, kw_only=True):
    rate: Annotated[float | None, Setting(_SHARE, "The pass rate you expect")] = None
    discordant: Annotated[
        float | None,
        Setting(parse.between(0, 1, closed=True), "The share of cases that differ between runs"),
    ] = None
    variance: Annotated[
        float | None,
        Setting(parse.between(0, closed=True), "The variance of cases' true differences"),
    ] = None
    noise: Annotated[
        float, Setting(parse.between(0, closed=True), "Both sides' run-to-run variance, added")
    ] = 0.0
    runs: Annotated[int, Setting(parse.whole(1), "Runs per case")] = 1
    margin: Annotated[float | None, Setting(parse.between(1e-6, 1), "The error bar you want")] = (
        None
    )
    detect: Annotated[
        float | None, Setting(parse.number, "The change to detect; negative for a drop")
    ] = None
    cases: Annotated[int | None, Setting(parse.whole(1), "The cases you have")] = None
    power: Annotated[
        float, Setting(parse.between(0.49, 1), "The chance of detecting it. Default: 0.8")
    ] = 0.8
    cluster_size: Annotated[
        float | None, Setting(parse.between(1, closed=True), "Cases in a cluster")
    ] = None
    correlation: Annotated[
        float | None, Setting(parse.between(0, 1, closed=True), "The correlation within a cluster")
    ] = None
