"""One side of a comparison, as every reader delivers it."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from gate.errors import LackingError, unknown_name
from gate.model import Column, Floats
from gate.model.cells import as_flags, as_scores, as_texts
from gate.model.remembered import History
from gate.model.result import Note, Provenance
from gate.text import quoted

# Fields that only readers make. The prefix keeps them apart from a user's own `task` column.
TASK = "harness.task"
SHARD = "harness.shard"
POSITION = "harness.position"  # the harness's own numbering, which an inserted case shifts
LABEL = "harness.label"  # a readable name that need not be unique
SUITE = "harness.suite"  # a test's suite, which its id holds only if its name alone is taken
GRADING = "harness.grading"  # the rules that score the case, beside its expected answer
# Where a harness may shuffle a case's choices: what each of these fields is, whatever their order.
UNSHUFFLED = {"input": "harness.unshuffled_input", "expected": "harness.unshuffled_expected"}
CACHED = "harness.cached"  # the answer came from the harness's cache, not from the model
SHOWN_FIRST = "harness.candidate_first"  # by a pairwise judge: 1, 0, or empty if not known
PREDICTED = "harness.predicted"  # a classifier's label, spelt as the expected ones are
REASON = "harness.reason"  # why the judge or the check scored the run as it did
LINK = "harness.link"  # the address of the run's trace
RETRIES = "harness.retries"  # a score: the failed attempts before the one that the row holds

ABOUT_A_RUN = ("model", "judge", "dataset")  # what its provenance can name
PASS_FLAGS = ("pass", "passed", "success", "correct")
USAGE = ("cost", "latency", "tokens")
SLICE_FIELDS = ("slice", "category", TASK)  # slices without being asked for


class Run(Struct, frozen=True, kw_only=True):
    """A table in which one row is one run of one case. Cells are as the file had them.

    The fields `id`, `input`, `expected`, `output`, `trial`, `error`, `skipped`, `variant`,
    `cluster`, `slice` and `tags` mean what they mean in a plain result file.
    """

    provenance: Provenance
    size: int
    fields: Mapping[str, Column]
    scores: Mapping[str, Column]
    place: Callable[[int], str]  # a row's place in its file, for errors
    # What the harness itself reports. None where no harness spoke, and the names must decide.
    default_metrics: tuple[str, ...] | None = None
    lower_is_better: Mapping[str, bool] = {}  # only where the direction is known
    # Metrics that only some cases have. In these None means "does not apply" and NaN "lost".
    sparse: frozenset[str] = frozenset()
    unfinished: str | None = None  # the evidence, if the run did not finish
    notes: tuple[Note, ...] = ()
    variants: tuple[str, ...] = ()  # all that the source held, if this run is one of them
    left_out: frozenset[str] = frozenset()  # the source's fields that a snapshot does not hold
    # How the harness makes one score of a case's runs, for each task. Its names are Inspect's.
    reducers: Mapping[str, tuple[str, ...]] = {}
    is_even: bool = False  # half of every win: the baseline that a pairwise judge's file implies
    masked: frozenset[str] = frozenset()  # the fields in which a snapshot masked a secret
    branch: str | None = None  # a baseline's, where the change is not for the default branch
    allows_subsets: bool = False  # main's baseline on a laptop, where few cases may be run
    history: History | None = None

    @property
    def source(self) -> str:
        return self.provenance.source

    @property
    def has_inputs(self) -> bool:
        return all(as_texts(self.fields.get("input", [None])))

    def field(self, name: str) -> Column | None:
        found = find_name(name, (*self.fields, *self.left_out))
        if found in self.left_out:
            raise self.lacking(f"the field {quoted(found)}")
        return None if found is None else self.fields[found]

    def score_or_field(self, name: str) -> tuple[str, Column] | None:
        """Find another run's metric in this one, which may not have taken it for a score."""
        columns = {**self.fields, **self.scores}
        found = find_name(name, columns)
        return None if found is None else (found, columns[found])

    def numbers(self, name: str, column: Column) -> Floats:
        """Return a column's scores. Whatever an errored or skipped row holds, it is a lost run."""
        lost = as_flags(self.fields.get("error"), self.size)
        lost |= as_flags(self.fields.get("skipped"), self.size)
        if lost.any():
            column = [
                None if gone else cell for cell, gone in zip(column, lost.tolist(), strict=True)
            ]
        return as_scores(column, name, self.place)

    def lacking(self, what: str) -> LackingError:
        fix = "write the snapshot again under this policy, or compare with the full results"
        return LackingError(self.source, f"is a snapshot that lacks {what}", fix)

    def required_field(self, name: str) -> Column:
        if (column := self.field(name)) is None:
            raise unknown_name(self.source, "field", name, self.fields)
        return column

    def take(self, rows: Sequence[int]) -> "Run":
        def taken(columns: Mapping[str, Column]) -> dict[str, Column]:
            return {name: [column[row] for row in rows] for name, column in columns.items()}

        return replace(
            self,
            size=len(rows),
            fields=taken(self.fields),
            scores=taken(self.scores),
            place=lambda row: self.place(rows[row]),
            history=None,
        )


def find_name(name: str, names: Iterable[str]) -> str | None:
    """Find a name as typed: in any letter case, and `category` for `metadata.category`."""
    known = list(names)
    if name in known:
        return name
    known = [each for each in known if each not in (REASON, LINK)]  # a user means their own
    wanted = name.casefold()
    same = [each for each in known if each.casefold() == wanted]
    nested = [each for each in known if each.casefold().partition(".")[2] == wanted]
    return next(iter(same or nested), None) if same or len(nested) == 1 else None
