"""The installable web app, and the routes that it asks. All are under one prefix, which a reverse proxy may expose."""
