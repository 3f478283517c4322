"""The pytest side: items, the engine's client, the terminal and the session's end."""
