"""Signal processing: from samples to spectra and frame features."""
