"""The date that results and receipts name."""

import os
from datetime import UTC, datetime

from situate.base.diagnostic import InputError


def today() -> str:
    """In UTC, and without the time, so that a repeated command writes the same files. `SOURCE_DATE_EPOCH` fixes it."""
    fixed = os.environ.get("SOURCE_DATE_EPOCH")
    try:
        moment = datetime.fromtimestamp(int(fixed), UTC) if fixed else datetime.now(UTC)
    except (ValueError, OverflowError, OSError) as error:
        raise InputError.at("", f"SOURCE_DATE_EPOCH is {fixed!r}, which is no time in seconds since 1970") from error
    return moment.date().isoformat()
