"""Pairing with a snapshot in which secrets are masked.

A masked cell keeps a hash of what it was, so another run's cell with that hash can stand in for it.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from gate.model.cells import as_text, fingerprint, hash_of
from gate.model.run import ABOUT_A_RUN, Run


def unmasked(run: Run, others: Sequence[Run]) -> Run:
    if not run.masked:
        return run
    fields, origin = dict(run.fields), run.provenance
    for name in run.masked & fields.keys():
        cells = {as_text(cell) for other in others for cell in other.fields.get(name, ())}
        known = {hash_of(fingerprint(text)): text for text in cells}
        fields[name] = [known.get(as_text(cell).rpartition(" ")[2], cell) for cell in fields[name]]
    for what in ABOUT_A_RUN:
        for theirs in filter(None, (getattr(other.provenance, what) for other in others)):
            if (getattr(origin, what) or "").endswith(hash_of(fingerprint(theirs))):
                origin = replace(origin, **{what: theirs})
    return replace(run, fields=fields, provenance=origin)
