"""What happens to real pull requests. Each story is run by its name."""

import os
import sys
from datetime import datetime

import gate
from tests.helpers import pair, write
from tests.report.examples import with_text
from tests.rig.rig import running_rig
from tests.rig.server import URL

COMMITTED = """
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
STORED = """
name: Evals
on: {pull_request: , push: {branches: [main]}}
env: {PIP_USER: 1, PIP_REQUIRE_VIRTUALENV: 1, PIP_TARGET: elsewhere, PIP_CONSTRAINT: absent.txt}
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: OWNER/paired-gate@main
        with:
          candidate: results.jsonl
          working-directory: evals
          retention-days: 30
          python: ${{ github.event_name == 'push' && env.RIG_PYTHON || '' }}
"""


def committed():
    """A regression turns a pull request red, and its fix turns the same comment green."""
    good, bad = with_text(pair(60, broken=12))
    with running_rig() as rig:
        gate.snapshot(good, "baseline.jsonl")
        decoy = {"gate/__init__.py": "raise SystemExit(99)"}
        rig.push("main", {".github/workflows/evals.yml": COMMITTED} | decoy)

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
        assert "/artifacts/paired-gate-report-default)" in comment

        write("results.jsonl", good)
        rig.pull_request("change")
        code, log, run = rig.run_next()
        (comment,) = rig.comments(pull)
        assert (code, rig.state(run), "✅" in comment) == (0, "success", True), log


def stored(says_gitea=True):
    """Main stores, a pull request fails, is accepted, and merges."""
    good, bad = with_text(pair(60, broken=12))
    with running_rig(private=says_gitea) as rig:
        rig.runner.says_gitea = says_gitea
        write("evals/results.jsonl", good)
        rig.push("main", {".github/workflows/evals.yml": STORED})
        code, log, _ = rig.run_next()
        assert (code, "now the baseline" in log) == (0, True), log
        (first,) = rig.artifacts("paired-gate-baseline-default")
        assert b"paired-gate-snapshot" in rig.unpack(first)["baseline.jsonl"]
        kept = [datetime.fromisoformat(first[key]) for key in ("created_at", "expires_at")]
        assert (kept[1] - kept[0]).days in ((30,) if says_gitea else (29, 30))

        write("evals/results.jsonl", bad)
        pull = rig.pull_request("change")
        code, log, run = rig.run_next()
        (comment,) = rig.comments(pull)
        line = f"/gate accept {pull['head']['sha']} REASON"
        assert (code, "❌ Regression" in comment, line in comment) == (1, True, True), log

        for person, expected in (("reader", 1), ("writer", 0)):
            rig.comment(pull, line.replace("REASON", "shorter answers are worth it"), person)
            rig.rerun(run)
            code, log, _ = rig.run_next()
            assert code == expected, log
        comment = rig.comments(pull)[0]
        assert all(e in comment for e in ("❌ Regression", "accepted by `writer`", "worth it"))

        merged = rig.merge(pull)
        waiting = rig.queued(merged)
        rig.cancel(waiting)
        following = rig.pull_request("next", {"README.md": "Nothing that matters."})
        code, log, run = rig.run_next()
        assert (code, "stored no baseline" in rig.comments(following)[0]) == (1, True), log

        for again in (waiting, run):  # which is what the comment says to do
            rig.rerun(again)
            code, log, _ = rig.run_next()
            assert code == 0, log
        assert "✅" in rig.comments(following)[0]

        os.environ["GITHUB_API_URL"] = f"{URL}/api/v1"
        os.environ |= {"GITHUB_TOKEN": rig.users["writer"].token, "XDG_CACHE_HOME": "../cache"}
        result = gate.compare("stored:", good)
        assert (result.checks[0].fixed, merged[:7] in result.baseline.source) == (12, True)
        assert len(gate.history("stored:").runs) == 2


def stored_by_upload_artifact():
    stored(says_gitea=False)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
