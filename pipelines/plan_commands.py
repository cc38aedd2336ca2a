"""Commands that answer from the stored posterior."""

COMMANDS = ()
