"""Find copies of a recorded sound, however damaged, from the peaks of its spectrogram."""
