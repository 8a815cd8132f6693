"""Log evidence from a ladder that reaches the prior."""

import numpy as np
from scipy.special import logsumexp


def log_evidence(likelihoods: np.ndarray) -> tuple[float, float]:
    """The estimate and its standard error, from records of shape (chains, draws, levels, 3).

    Neighbours' evidences have the ratio E_hot[sqrt(L_cold / L_hot)] / E_cold[sqrt(L_hot / L_cold)], and at
    the last level the likelihood is a constant. The error is a jackknife over the independent chains.
    """
    cold, hot = likelihoods[:, :, :-1], likelihoods[:, :, 1:]
    downward = logsumexp((hot[..., 0] - hot[..., 1]) / 2, axis=1)
    upward = logsumexp((cold[..., 2] - cold[..., 1]) / 2, axis=1)
    at_prior = likelihoods[:, :, -1, 1].mean()

    def pooled(chains: np.ndarray) -> float:
        return float(
            at_prior + np.sum(logsumexp(downward[chains], axis=0) - logsumexp(upward[chains], axis=0))
        )

    chains = np.arange(len(likelihoods))
    leaving_one_out = [pooled(np.delete(chains, chain)) for chain in chains]
    return pooled(chains), float(np.std(leaving_one_out) * np.sqrt(len(chains) - 1))
