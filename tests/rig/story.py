"""A regression turns a real pull request red, and its fix turns the same comment green."""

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
        gate.snapshot(good, "baseline.jsonl")
        decoy = {"gate/__init__.py": "raise SystemExit(99)"}
        rig.push("main", {".github/workflows/evals.yml": WORKFLOW} | decoy)

        gate.snapshot(write("results.jsonl", bad), "baseline.jsonl")  # which must not help
        pull = rig.pull_request("change")
        read_only = rig.users["owner"].new_token("read:issue", "read:repository")
        code, log, run = rig.run_next(read_only)
        assert (code, "verdict=fail" in log, "was not posted" in log) == (1, True, True), log
        assert (rig.state(run), rig.comments(pull)) == ("failure", [])

        rig.rerun(run)
        code, log, _ = rig.run_next()
        assert (code, "verdict=fail path kept=yes" in log) == (1, True), log
        (comment,) = rig.comments(pull)
        assert "❌ Regression" in comment
        (report,) = rig.artifacts("paired-gate-report-default")
        assert "report.html" in rig.unpack(report)
        assert f"/artifacts/{report['id']})" in comment

        write("results.jsonl", good)
        rig.pull_request("change")
        code, log, run = rig.run_next()
        (comment,) = rig.comments(pull)
        assert (code, rig.state(run), "✅" in comment) == (0, "success", True), log


if __name__ == "__main__":
    main()
