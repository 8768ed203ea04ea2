"""Serves LibreOffice's formulas: pickled requests in, pickled results out, until input ends."""

import gc
import os
import pickle
import sys
from typing import BinaryIO


def serve_requests(requests: BinaryIO, replies: BinaryIO) -> None:
    # Imported only now, so that nothing a library prints on loading ends up among the replies.
    from sejxl.hosts.cells import calculate_formula

    gc.freeze()  # keeps the libraries' objects out of the collections that a large range triggers
    while True:
        try:
            result = calculate_formula(*pickle.load(requests))
        except EOFError:
            return
        if isinstance(result, list):
            replies.write(pickle.dumps(tuple(tuple(map(_to_calc_value, row)) for row in result), 4))
        else:
            replies.write(pickle.dumps(_to_calc_value(result), 4))
        replies.flush()


def _to_calc_value(value: str | float) -> str | float:
    return value if isinstance(value, str) else float(value)


if __name__ == "__main__":
    with os.fdopen(os.dup(sys.stdout.fileno()), "wb") as reply_stream:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        serve_requests(sys.stdin.buffer, reply_stream)
