"""The whole way: rate, export, train, and search with the new model."""

from pathlib import Path

from scipy.stats import spearmanr

from earmark import Library
from tests.notes import listening_test


def test_a_listeners_ratings_become_the_order_of_the_results(connect, run, tmp_path):
    rated, unrated = listening_test(tmp_path / "rated", 14), listening_test(tmp_path / "new", 12, seed=1)
    (library := Library()).add(tmp_path / "rated", tmp_path / "new", jobs=1)
    whole = {r.path.name: {"recording": r.id, "start": 0, "end": r.seconds} for r in library.store.snapshot().listing()}
    before = connect(library)
    upload = before.post("/api/clips", content=(tmp_path / "rated" / rated[0][0]).read_bytes()).json()
    whole[rated[0][0]] = {"clip": upload["id"], "start": 0, "end": upload["seconds"]}
    for a, b, score in rated:
        before.put("/api/ratings", json={"a": whole[a], "b": whole[b], "score": round(score)}).raise_for_status()

    (tmp_path / "ratings.csv").write_bytes(before.get("/api/ratings.csv").content)
    assert run("train", tmp_path / "ratings.csv", "--output", tmp_path / "mine.json").exit_code == 0
    after = connect(library, model=str(tmp_path / "mine.json"))

    def agreement(client):
        """With this listener, on sounds that were never rated."""
        scores = {}
        for name in {a for a, _, _ in unrated}:
            asked = {"recording": whole[name]["recording"], "under": str(tmp_path / "new"), "min_score": 1, "top": 99}
            for match in reversed(client.get("/api/search", params=asked).json()):
                if not match["same"]:  # a copy's score is no model's
                    scores[name, Path(match["path"]).name] = match["score"]
        found = [(scores[a, b], score) for a, b, score in unrated if (a, b) in scores]
        assert len(found) > len(unrated) / 2
        return spearmanr(found).statistic

    assert agreement(after) > max(0.6, agreement(before))
