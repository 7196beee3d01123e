"""Finding audio files and decoding them to 16 kHz mono."""

RATE = 16_000
