"""The process that makes one summary. It only reads, and speaks to the server that started it through two pipes."""

import importlib
import os
import pickle
import signal
import sys

from pocketrec_server.store.database import Store

signal.signal(signal.SIGINT, signal.SIG_DFL)
if hasattr(os, "nice"):
    os.nice(5)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
settings, name = pickle.load(sys.stdin.buffer)
with Store(settings) as store, store.read() as connection:
    pickle.dump(importlib.import_module(f"{__package__}.{name}").summarise(connection), sys.stdout.buffer)
