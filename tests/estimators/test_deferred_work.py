"""What an estimator puts off is done once, and only for somebody who asks."""

import inspect
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from references import mixed_frame, response

from hetk_cli import KernelRidge
from hetk_cli.fitting.training import TrainingSet

X = mixed_frame(200)


@pytest.fixture
def model():
    return KernelRidge().fit(X, response(X))


@pytest.fixture
def fits(model, monkeypatch):
    """A list that grows with each fit after the model's own."""
    done = []
    fit = TrainingSet.fit

    def counted(*arguments):
        done.append(arguments)
        return fit(*arguments)

    monkeypatch.setattr(TrainingSet, "fit", counted)
    return done


def test_looking_at_a_model_fits_nothing(model, fits):
    assert "kernel_" in dir(model)
    inspect.getmembers(model)
    model._repr_mimebundle_()
    assert not fits
    assert len(model.oof_predictions_) == len(X)
    assert len(fits) == 5


def test_threads_that_ask_for_intervals_at_once_learn_them_once(model, fits):
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(model.predict_interval, [X] * 4)
    assert len(fits) == 5
    assert all(np.array_equal(first, other) for other in others)


def test_intervals_that_were_interrupted_are_learnt_in_full_next_time(model, monkeypatch):
    def interrupted(final_fit, fitted):
        final_fit.deadline.cancel()
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("hetk_cli.fitting.final_fit.FinalFit.with_intervals", interrupted)
        model.predict_interval(X)
    undisturbed = KernelRidge().fit(X, response(X))
    assert np.array_equal(model.predict_interval(X), undisturbed.predict_interval(X))
