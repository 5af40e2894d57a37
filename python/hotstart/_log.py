"""The logger "hotstart", which escapes whatever a terminal would act on, as the library does."""

import logging

from hotstart import _native


def _escape(record: logging.LogRecord) -> bool:
    message = record.getMessage()
    escaped = _native.printable(message.encode(errors="backslashreplace"))
    if escaped != message:
        record.msg, record.args = escaped, ()
    return True


log = logging.getLogger("hotstart")
log.addFilter(_escape)
