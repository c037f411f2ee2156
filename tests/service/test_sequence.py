from edge_agent.service import sequence
from edge_agent.service.sequence import Sequence


def test_a_clean_restart_leaves_no_gap(tmp_path):
    first = Sequence(tmp_path)
    taken = [first.take(), first.take()]
    first.close()

    assert [*taken, Sequence(tmp_path).take()] == [0, 1, 2]


def test_numbers_rise_across_a_kill_wherever_it_falls_in_a_block(tmp_path, monkeypatch):
    monkeypatch.setattr(sequence, "BLOCK", 4)
    taken = []

    for count in range(10):
        numbers = Sequence(tmp_path)
        taken += [numbers.take() for _ in range(count)]

    assert len(taken) == 45
    assert taken == sorted(set(taken))
