"""The HTTP API and the page. Routes turn requests into calls on the library, and hold no logic of their own."""
