"""What the web page needs of a library: sound to hear and draw, uploads, ratings and listening tests."""
