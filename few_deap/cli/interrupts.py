"""Let a second Ctrl-C end the command, even inside a learner's compiled code.

Python runs a signal's handler only when that code returns. But it writes the signal's number to a
socket at once, and a thread can read it there.
"""

import contextlib
import multiprocessing
import os
import select
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator

#: A launcher may pass on a signal that the terminal has also sent: that is one press.
_ECHO_SECONDS = 0.05
_PATIENCE_SECONDS = 1.0


@contextlib.contextmanager
def second_interrupt_ends(tell: Callable[[str], None], status: int) -> Iterator[None]:
    """Watch for interrupts while the block runs."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    watcher = threading.Thread(target=_watch, args=(reader, tell, status), daemon=True)
    earlier = signal.set_wakeup_fd(writer.fileno())
    with reader, writer:
        watcher.start()
        try:
            yield
        finally:
            signal.set_wakeup_fd(earlier)
            writer.shutdown(socket.SHUT_WR)
            watcher.join()


def _watch(reader: socket.socket, tell: Callable[[str], None], status: int) -> None:
    first = None
    while signals := reader.recv(64):
        if signal.SIGINT not in signals:
            continue
        if first is None:
            first = time.monotonic()
            if not select.select([reader], [], [], _PATIENCE_SECONDS)[0]:
                tell("Finishing. Press Ctrl-C again to stop at once.")
        elif time.monotonic() > first + _ECHO_SECONDS:
            tell("Interrupted.")
            for worker in multiprocessing.active_children():
                worker.terminate()
            os._exit(status)
