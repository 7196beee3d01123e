"""The sizes of what `stored` keeps, for those who read it without measuring any sound."""

STATISTICS = 339
CEPSTRAL_STATISTICS = 78
CEPSTRAL_STEP = 1 / 4096
"""What one unit of the 16-bit cepstral summaries stands for. The bands' floor keeps a coefficient under 8."""
