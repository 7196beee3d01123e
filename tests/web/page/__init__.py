"""The page in real browsers. Tests wait on conditions, never on time."""
