"""Find copies of a recorded sound by landmark fingerprinting: hashes of pairs of spectrogram peaks.

The data flows through these modules in order. docs/methods/copies.md describes the method and its terms.

- `peaks`, `stored`, `clips`: the spectrogram peaks of a recording or a clip.
- `pairs`, `index`, `landmarks`: pairs of peaks as hash keys, the inverted index, and a clip's look-ups in it.
- `votes`: hash matches vote for candidate alignments, as in a Hough transform.
- `evidence`, `chance`, `short`, `envelopes`: each candidate is verified by a likelihood-ratio test.
- `sweeps`: the search of one window of a clip, with its budget and threshold.
- `chains`, `scanner`, `ranges`: the matches of successive windows are chained into copies.
- `audibility`: which of a copy's peaks are missing from the clip, and which are only masked.
- `airings`: copies that overlap in a programme compete, and the winners are its log.

A constant marked *empirical* has no derivation. It was set by comparing true and false matches on music and speech.
"""
