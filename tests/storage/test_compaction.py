from dataclasses import dataclass

import pytest

from earmark.storage.compaction import PART_SECONDS, SETTLE_SECONDS, next_merge

HOUR = 3600


@dataclass(eq=False)
class Part:
    seconds: float
    settled: bool = True
    removed_seconds: float = 0
    recordings = 1

    @property
    def stored_seconds(self):
        return self.seconds + self.removed_seconds

    @property
    def slots(self):
        return 1 + bool(self.removed_seconds)


def merge_all(parts, *, finishing):
    """The seconds of audio that were indexed."""
    work = 0
    while group := next_merge(parts, finishing=finishing):
        parts[:] = [part for part in parts if part not in group] + [Part(sum(part.seconds for part in group))]
        work += parts[-1].seconds
    return work


@pytest.mark.parametrize("commit_seconds", [600, 4 * HOUR, 10 * HOUR])
def test_one_long_run_indexes_each_second_about_twice(commit_seconds):
    parts, work, count = [], 0, 1000 * HOUR // commit_seconds
    for _ in range(count):
        parts.append(Part(commit_seconds, settled=False))
        work += merge_all(parts, finishing=False)
        assert sum(part.seconds for part in parts if not part.settled) < SETTLE_SECONDS
    work += merge_all(parts, finishing=True)
    assert work <= 2.1 * count * commit_seconds
    assert len(parts) <= 20
    assert all(part.settled and part.seconds <= PART_SECONDS for part in parts)


def test_files_added_one_at_a_time_cost_the_same_late_as_early():
    parts, work = [], []
    for _ in range(12_000):
        parts.append(Part(300, settled=False))
        work.append(merge_all(parts, finishing=True))
        assert len(parts) <= 12 + len(work) * 300 / (0.7 * PART_SECONDS)
    assert sum(work[-3000:]) < 1.2 * sum(work[:3000]) < 10 * 3000 * 300


def test_a_large_part_is_rewritten_once_a_tenth_of_it_is_waste():
    assert not next_merge([Part(60 * HOUR, removed_seconds=HOUR)], finishing=True)
    assert next_merge([Part(50 * HOUR, removed_seconds=6 * HOUR)], finishing=True)
