"""The members' shares of a forecast, from their errors at rolling origins."""

import numpy as np
import scipy

_EVIDENCE = 10.0  # nats for each independent forecast, when the mean error falls by a factor of e


def forecast_shares(
    errors: np.ndarray,
    prior_counts: np.ndarray,
    *,
    weights: np.ndarray,
    independent_forecasts: float,
    aims_at_mean: bool,
) -> np.ndarray:
    """The likeliest shares under a Dirichlet prior, for scaled `errors` of shape (members, rows).

    The blend's errors are taken to be Laplace's; or normal, if it aims at the mean.
    """
    errors = errors / (np.abs(errors).mean() or 1)
    weights = weights / weights.sum()
    evidence = _EVIDENCE * independent_forecasts
    softening = 1e-2 * (np.abs(errors) @ weights).min() + 1e-12

    def loss_and_gradient(logits: np.ndarray) -> tuple[float, np.ndarray]:
        shares = scipy.special.softmax(logits)
        blended = shares @ errors
        if aims_at_mean:
            size = np.sqrt(weights @ np.square(blended) + softening**2)
            by_blended = weights * blended / size
        else:
            sizes = np.hypot(blended, softening)
            size = weights @ sizes
            by_blended = weights * blended / sizes
        loss = evidence * np.log(size) - prior_counts @ np.log(shares)
        pulls = evidence / size * shares * (errors @ by_blended) - prior_counts
        return loss, pulls - shares * pulls.sum()

    found = scipy.optimize.minimize(
        loss_and_gradient,
        np.log(prior_counts),
        jac=True,
        method="L-BFGS-B",
        bounds=[(-15, 15)] * len(prior_counts),
    )
    return scipy.special.softmax(found.x)
