"""A regression turns a real pull request red, and its fix turns the same comment green."""

from pathlib import Path

import gate
from tests.helpers import pair, write
from tests.report.examples import with_text
from tests.rig.rig import running_rig

WORKFLOW = """
on: pull_request
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - run: echo "$PATH $(command -v python3)" > before
      - id: gate
        uses: OWNER/paired-gate@main
        with: {baseline: "git:baseline.jsonl", candidate: results.jsonl}
      - if: always()
        run: |
          test "$PATH $(command -v python3)" = "$(cat before)" && kept=yes
          echo "verdict=${{ steps.gate.outputs.verdict }} path kept=$kept"
"""


def main():
    good, bad = with_text(pair(60, broken=12))
    with running_rig() as rig:
        for name, text in (
            (".github/workflows/evals.yml", WORKFLOW),
            ("gate/__init__.py", "raise SystemExit(99)"),
        ):
            Path(name).parent.mkdir(parents=True)
            Path(name).write_text(text)
        gate.snapshot(good, "baseline.jsonl")
        rig.push("main")

        gate.snapshot(write("results.jsonl", bad), "baseline.jsonl")  # which must not help
        pull = rig.pull_request("change")
        code, log = rig.act(pull, scope="read")
        assert (code, "verdict=fail" in log, "was not posted" in log, rig.comments(pull)) == (
            1,
            True,
            True,
            [],
        ), log
        code, log = rig.act(pull)
        assert (code, "verdict=fail path kept=yes" in log) == (1, True), log
        (comment,) = rig.comments(pull)
        assert "❌ Regression" in comment
        assert (rig.artifacts / "paired-gate-report-default/report.html").exists()

        write("results.jsonl", good)
        code, log = rig.act(rig.pull_request("change"))
        (comment,) = rig.comments(pull)
        assert (code, "✅" in comment) == (0, True), log


if __name__ == "__main__":
    main()
