name: Paired Gate
description: Fail a pull request on a real regression in LLM eval results, and not on noise
branding:
  icon: git-pull-request
  color: blue

# An input that is left empty comes from gate.yaml, or else takes its default.
inputs:
  baseline:
    description: "The results to compare with: a file, folder, glob, git:PATH or stored:NAME. Default: the one that this workflow stored"
  baseline-wait:
    description: "How long to wait for main's run to store its baseline. Default: 5m"
  candidate:
    description: "The results of the change: a file, folder or glob. One to a line"
  history:
    description: An earlier run of main, newest first. One to a line
  recheck:
    description: A shell command that runs the cases in the file $GATE_CASES once more, and writes their results into the folder $GATE_RESULTS. It cannot come from gate.yaml
  recheck-budget:
    description: "The most calls that rechecks may take. Default: 100% of one run"
  recheck-timeout:
    description: "How long the command may take each time. Default: 30m"
  rechecked:
    description: The results of the rechecks that `gate next` handed out
  delta:
    description: "The improvement that the interval must clear: 0 proves a gain, -2pp rules out a 2-point loss, -10% is relative to the baseline. Without it, only a shown regression fails"
  metric:
    description: "What to compare. Default: the harness's own, or the known names. One to a line"
  statistic:
    description: "The number to compare: mean (default), median, p95, pass@5, pass^5, precision, recall, f1 or macro-f1. One to a line"
  positive:
    description: The label that precision, recall and f1 are about
  weight:
    description: The field that says how much each case counts, or none
  preference:
    description: The field in which a pairwise judge says which side won
  lower-is-better:
    description: For one metric, such as an error rate. A negative delta still tolerates a worsening
  range:
    description: The lowest and highest score that a case can have, as in 0..100
  method:
    description: "How the interval is found: score (default), exact, normal or bootstrap"
  confidence:
    description: "Two-sided confidence. Default: 0.95"
  must-pass:
    description: "Cases that must pass: an id, a tag or field=value. One to a line"
  floor:
    description: Fail if the candidate's own score, on all its scored cases, is worse than this
  rows:
    description: Where a JSON file keeps its cases, as in results or data.cases
  id:
    description: The field that names a case
  cluster:
    description: The field that groups related cases, or none
  slice:
    description: A further field to break the result down by, or none. One to a line
  variant:
    description: Which prompt or model in a file of several, by name or number. Baseline first. One to a line
  missing:
    description: "Cases the candidate lost: guard (default), fail (score them worst) or ignore"
  on-inconclusive:
    description: block (default), or warn to exit 0
  on-collapse:
    description: fail (default), or warn to go by the interval alone
  max-broken:
    description: Fail if more cases than this broke for good
  tried:
    description: How many variants the candidate was picked from
  unpaired:
    description: Compare two runs that have no cases in common
  judge-counts:
    description: Correct for judge error, given tp=N,fn=N,tn=N,fp=N
  judge-labels:
    description: Correct for judge error, given a file with judge and human columns
  accept-judge-change:
    description: Allow a pass although the judge or the expected answers changed
  accept-input-change:
    description: Pair cases by id although their inputs or the dataset changed
  factor:
    description: A field, such as the judge model, whose variance counts. One to a line
  early-stop:
    description: Accept a candidate that the seeded stopping rule ended
  seed:
    description: Seeds the bootstrap and the early-stop order
  model:
    description: "The model, where the files lack it. Twice: baseline, then candidate. One to a line"
  judge:
    description: "The judge's version, where the files lack it. Twice: baseline, then candidate. One to a line"
  dataset:
    description: "The dataset's version, where the files lack it. Twice: baseline, then candidate. One to a line"
  case-text:
    description: "Show inputs and outputs in reports. Default: true"
  output:
    description: "Another report to write: .txt, .md, .json or .html. One to a line"
  comment:
    description: "When to comment: on-failure (the action's default; also on a caveat), always or never"
  comment-id:
    description: Keeps the comments and baselines of several gates apart
  config:
    description: "The policy file, or none. Default: gate.yaml if present"
  store:
    description: "auto (default) stores a whole run of the default branch or a release branch. always also stores a smaller suite, or another branch. never only compares"
  retention-days:
    description: "How long to keep stored baselines and reports. Default: the repository's setting"
  working-directory:
    description: The folder that gate.yaml, the paths and the recheck command start from
    default: .
  python:
    description: "A Python of 3.11 or later to use, where setup-python has none, as on Alpine"
  token:
    description: Reads stored baselines and posts the comment
    default: ${{ github.token }}

outputs:
  verdict:
    description: pass, fail, inconclusive or error
    value: ${{ steps.finish.outputs.verdict }}
  difference:
    description: Candidate minus baseline, for the first check
    value: ${{ steps.judge.outputs.difference }}
  lower:
    description: The lower limit of that difference
    value: ${{ steps.judge.outputs.lower }}
  upper:
    description: The upper limit of that difference
    value: ${{ steps.judge.outputs.upper }}
  report:
    description: The path of the JSON report
    value: ${{ steps.judge.outputs.report }}

runs:
  using: composite
  steps:
    - id: python
      if: inputs.python == ''
      uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with:
        python-version: "3.12"
        update-environment: false

    # With -I, neither the caller's PYTHONPATH nor a gate/ folder of theirs is ever imported.
    - id: install
      name: Install into a private environment
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        OWN_PYTHON: ${{ inputs.python }}
      # setup-python's builds find their library only where GitHub's hosted runners keep it.
      run: |
        if [ -n "$PYTHON" ]; then
          export LD_LIBRARY_PATH="${PYTHON%/*/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        fi
        "${OWN_PYTHON:-$PYTHON}" -I -X utf8 "$GITHUB_ACTION_PATH/gate/action/install.py"

    - id: judge
      name: Compare
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        GATE_PYTHON: ${{ steps.install.outputs.python }}
        GATE_LIBRARIES: ${{ steps.install.outputs.libraries }}
        GATE_MATRIX: ${{ toJSON(matrix) }}
        GATE_JOBS: ${{ strategy.job-total }}
        GATE_BASELINE: ${{ inputs.baseline }}
        GATE_BASELINE_WAIT: ${{ inputs.baseline-wait }}
        GATE_CANDIDATE: ${{ inputs.candidate }}
        GATE_HISTORY: ${{ inputs.history }}
        GATE_RECHECK: ${{ inputs.recheck }}
        GATE_RECHECK_BUDGET: ${{ inputs.recheck-budget }}
        GATE_RECHECK_TIMEOUT: ${{ inputs.recheck-timeout }}
        GATE_RECHECKED: ${{ inputs.rechecked }}
        GATE_DELTA: ${{ inputs.delta }}
        GATE_METRIC: ${{ inputs.metric }}
        GATE_STATISTIC: ${{ inputs.statistic }}
        GATE_POSITIVE: ${{ inputs.positive }}
        GATE_WEIGHT: ${{ inputs.weight }}
        GATE_PREFERENCE: ${{ inputs.preference }}
        GATE_LOWER_IS_BETTER: ${{ inputs.lower-is-better }}
        GATE_RANGE: ${{ inputs.range }}
        GATE_METHOD: ${{ inputs.method }}
        GATE_CONFIDENCE: ${{ inputs.confidence }}
        GATE_MUST_PASS: ${{ inputs.must-pass }}
        GATE_FLOOR: ${{ inputs.floor }}
        GATE_ROWS: ${{ inputs.rows }}
        GATE_ID: ${{ inputs.id }}
        GATE_CLUSTER: ${{ inputs.cluster }}
        GATE_SLICE: ${{ inputs.slice }}
        GATE_VARIANT: ${{ inputs.variant }}
        GATE_MISSING: ${{ inputs.missing }}
        GATE_ON_INCONCLUSIVE: ${{ inputs.on-inconclusive }}
        GATE_ON_COLLAPSE: ${{ inputs.on-collapse }}
        GATE_MAX_BROKEN: ${{ inputs.max-broken }}
        GATE_TRIED: ${{ inputs.tried }}
        GATE_UNPAIRED: ${{ inputs.unpaired }}
        GATE_JUDGE_COUNTS: ${{ inputs.judge-counts }}
        GATE_JUDGE_LABELS: ${{ inputs.judge-labels }}
        GATE_ACCEPT_JUDGE_CHANGE: ${{ inputs.accept-judge-change }}
        GATE_ACCEPT_INPUT_CHANGE: ${{ inputs.accept-input-change }}
        GATE_FACTOR: ${{ inputs.factor }}
        GATE_EARLY_STOP: ${{ inputs.early-stop }}
        GATE_SEED: ${{ inputs.seed }}
        GATE_MODEL: ${{ inputs.model }}
        GATE_JUDGE: ${{ inputs.judge }}
        GATE_DATASET: ${{ inputs.dataset }}
        GATE_CASE_TEXT: ${{ inputs.case-text }}
        GATE_OUTPUT: ${{ inputs.output }}
        GATE_COMMENT: ${{ inputs.comment }}
        GATE_COMMENT_ID: ${{ inputs.comment-id }}
        GATE_CONFIG: ${{ inputs.config }}
        GATE_STORE: ${{ inputs.store }}
        GATE_RETENTION_DAYS: ${{ inputs.retention-days }}
        GATE_TOKEN: ${{ inputs.token }}
      run: |
        export GATE_LIBRARY_PATH="${LD_LIBRARY_PATH-}" LD_LIBRARY_PATH="$GATE_LIBRARIES"
        "$GATE_PYTHON" -I -X utf8 -m gate.action judge

    - id: report
      name: Upload the report
      if: steps.judge.outputs.report-artifact != ''
      continue-on-error: true
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: ${{ steps.judge.outputs.report-artifact }}
        path: ${{ steps.judge.outputs.folder }}/report
        overwrite: true
        retention-days: ${{ inputs.retention-days }}

    # Only a re-run may overwrite, so that two jobs with one comment-id fail and do not mix.
    - id: baseline
      name: Store the baseline
      if: steps.judge.outputs.baseline-artifact != ''
      continue-on-error: true
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: ${{ steps.judge.outputs.baseline-artifact }}
        path: ${{ steps.judge.outputs.folder }}/baseline.jsonl
        if-no-files-found: error
        overwrite: ${{ github.run_attempt != '1' }}
        retention-days: ${{ inputs.retention-days }}

    - id: finish
      name: Report, comment, and pass or fail
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        GATE_LIBRARIES: ${{ steps.install.outputs.libraries }}
        GATE_TOKEN: ${{ inputs.token }}
        GATE_COMMENT: ${{ inputs.comment }}
        GATE_RETENTION_DAYS: ${{ inputs.retention-days }}
        GATE_FOLDER: ${{ steps.judge.outputs.folder }}
        GATE_UPLOAD: ${{ steps.baseline.outcome }}
        GATE_LINK: ${{ steps.report.outputs.artifact-url }}
      run: 'LD_LIBRARY_PATH="$GATE_LIBRARIES" "$PYTHON" -I -X utf8 -m gate.action finish'
