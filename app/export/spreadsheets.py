"""Keep text as text in a spreadsheet.

A cell that starts like a formula gets a leading apostrophe, as OWASP advises against CSV injection.
Text that already looks guarded gets one more, so that taking one off always restores the original.
"""

import re

FORMULA = r"'*[=+\-@\t\r]"


def as_text(cell: str) -> str:
    return f"'{cell}" if re.match(FORMULA, cell) else cell


def original(cell: str) -> str:
    return cell[1:] if re.match(f"'{FORMULA}", cell) else cell
