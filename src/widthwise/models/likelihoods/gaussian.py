"""The paper's likelihood."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from widthwise.models.hyperparameters import LogUniform
from widthwise.models.likelihoods.likelihood import Noise


@dataclass(frozen=True)
class GaussianNoise(Noise):
    """y = f + N(0, noise_sd^2)."""

    name = "gaussian"
    usual: ClassVar = {"noise_sd": LogUniform(0.01, 2.0)}

    noise_sd: Any

    def misfit(self, f: Any, y: Any) -> Any:
        return (((f - y) / self.noise_sd) ** 2).sum()

    def log_normaliser(self, xp: Any = np) -> Any:
        return xp.log(self.noise_sd)

    def draw(self, f: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return f + self.noise_sd * rng.standard_normal(f.shape)

    @property
    def variance(self) -> Any:
        return self.noise_sd**2

    def variance_at(self, levels: np.ndarray) -> Any:
        return self.variance

    def log_density(self, y: np.ndarray, f: np.ndarray, variance: Any = 0) -> np.ndarray:
        return normal_log_density(y, f, variance + self.variance)

    def cdf(self, y: np.ndarray, mean: np.ndarray, variance: Any = 0) -> np.ndarray:
        from scipy.special import ndtr

        return ndtr((y - mean) / np.sqrt(variance + self.variance))

    def reach(self, level: float, variance: Any = 0) -> np.ndarray:
        from scipy.special import ndtri

        return abs(ndtri(level)) * np.sqrt(variance + self.variance)


def normal_log_density(y: np.ndarray, mean: np.ndarray, variance: np.ndarray | float) -> np.ndarray:
    return -0.5 * ((y - mean) ** 2 / variance + np.log(2 * np.pi * variance))
