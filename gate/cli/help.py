"""What each command's --help opens with."""

COMPARE = """\
Paired Gate tells a real change in eval results from noise.

examples:
  gate demo                             see a report on invented results
  gate old.jsonl new.jsonl              fail on a regression
  gate old.json new.json --delta -2pp   pass only if a 2-point loss is ruled out
  gate old.csv new.csv --delta 0        pass only on a proven gain
  gate results.json                     compare two variants in one file
  gate                                  take everything from gate.yaml

more commands, each with its own --help:
  gate summary RUN                      one run's score, with its error bar
  gate plan [BASELINE CANDIDATE]        how many cases and runs you need
  gate noise RUN [RUN...]               how much an unchanged system moves
  gate snapshot RUN --output FILE       a small baseline that is fit to commit
  gate next BASELINE [RESULTS]          the cases to run next, to stop early

exit codes: 0 pass, 1 fail, 2 bad input or a crash, 3 inconclusive
"""

COMMANDS = {
    "demo": """\
examples:
  gate demo                             a report on an invented eval; exits 0
  gate demo --output report.html        the same, with plots
""",
    "summary": """\
examples:
  gate summary run.jsonl                one run's score, with its error bar
  gate summary run.json --slice topic   the same, for each topic
""",
    "plan": """\
examples:
  gate plan old.jsonl new.jsonl --delta -2pp     how this policy would behave
  gate plan --rate 0.9 --margin 0.03             cases for an error bar
  gate plan --rate 0.7 --detect 0.05             cases for two unpaired runs
  gate plan --discordant 0.1 --detect 0.05       cases for paired pass/fail
  gate plan --variance 0.11 --cases 200          the smallest detectable change
""",
    "noise": """\
examples:
  gate noise first.jsonl second.jsonl   from reruns of an unchanged system
  gate noise repeats.jsonl              from one run with repeats
""",
    "snapshot": """\
examples:
  gate snapshot results.json --output baseline.jsonl
  gate snapshot results.json            the same, on standard output
""",
    "next": """\
examples:
  gate next baseline.jsonl --seed 7            the first cases to run
  gate next baseline.jsonl done/ --seed 7      the next; none once it is settled
  gate baseline.jsonl done/ --seed 7 --early-stop
""",
}
