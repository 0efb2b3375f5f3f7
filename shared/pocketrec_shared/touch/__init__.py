"""The touch page's files, which the agent and the server's phone app both serve. `app.js` says how a host starts it."""

from pathlib import Path

FOLDER = Path(__file__).parent
