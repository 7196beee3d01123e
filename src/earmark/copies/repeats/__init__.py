"""Find the stretches that recur in a library, with no clip, from its stored peaks alone.

The data flows through these modules in order. docs/methods/repeats.md describes the method and its terms.

- `timeline`: all recordings on one axis of time.
- `quads`: a self-join on hashes of four peaks gives *seeds*, which are pairs of moments that may be the same sound.
- `alignment`, `echoes`: seeds grow into *echoes*, which are pairs of stretches that are the same sound.
- `loops`: the echoes that music has with itself are dropped.
- `families`, `versions`, `grouping`: echoes are gathered into repeats, each with all of its places.
"""
