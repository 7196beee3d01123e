"""What a sound is made of: an embedding of the foreground of each short window, from a small convolutional network."""
