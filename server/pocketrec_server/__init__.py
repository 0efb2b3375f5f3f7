"""The PocketRec server."""

import sys

# The distribution also installs on older Pythons, for its agent.
if sys.version_info < (3, 14):  # noqa: UP036
    raise ImportError("the PocketRec server needs Python 3.14: install it in a venv made with python3.14")
