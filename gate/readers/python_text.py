"""Lists and objects that pandas wrote into CSV as Python text."""

import ast
import json
import warnings
from typing import Any


def literal(cell: Any, openers: str = "{[") -> Any:
    """Read an object that CSV turned into text, so that it equals the one in JSON Lines."""
    if not (isinstance(cell, str) and cell.startswith(tuple(openers))):
        return cell
    try:
        with warnings.catch_warnings(action="ignore"):
            return json.loads(json.dumps(ast.literal_eval(cell)))
    except (ValueError, SyntaxError, TypeError, MemoryError):
        return cell
