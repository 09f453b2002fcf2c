import logging

from hetk_cli.runtime import progress


def test_a_log_gets_a_line_at_first_and_then_only_now_and_then(monkeypatch, caplog):
    now = [0.0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: now[0])
    monkeypatch.setattr(logging.getLogger("hetk_cli"), "handlers", [caplog.handler])
    monkeypatch.setattr(logging.getLogger("hetk_cli"), "propagate", False)
    with caplog.at_level(logging.INFO, "hetk_cli"):
        for _ in progress.progress_of(range(5), unit="fit", subject="loans"):
            now[0] += 4
    assert caplog.messages == [
        "Finished fit 1 of 5, after 00:04: loans",
        "Finished fit 4 of 5, after 00:16: loans",
    ]
