"""The sizes of what `stored` keeps, for modules that read it and need not import the signal processing."""

STATISTICS = 339
CEPSTRAL_STATISTICS = 78
CEPSTRAL_STEP = 1 / 4096
"""What one unit of the 16-bit cepstral summaries stands for. The bands' floor keeps a coefficient under 8."""
