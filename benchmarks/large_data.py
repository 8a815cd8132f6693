"""NNGP regression by conjugate gradients beside GPyTorch's, with the same kernel, against Cholesky.

Each solver is a process of its own on one core. Only its solve is timed.
"""

import argparse
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from scipy.linalg import cho_factor, cho_solve

import widthwise

KERNEL = {"activation": "relu", "weight_variance": 1.0, "bias_variance": 1.0}
NOISE_SD, INPUTS, TEST_ROWS = 0.1, 8, 100
Prediction = tuple[np.ndarray, np.ndarray]


def problem(rows: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows + TEST_ROWS, INPUTS))
    f = np.sin(x[:, 0]) + 0.5 * x[:, 1] * x[:, 2] + np.abs(x[:, 3])
    return x[:rows], f[:rows] + NOISE_SD * rng.normal(size=rows), x[rows:]


def by_cholesky(x: np.ndarray, y: np.ndarray, x_test: np.ndarray) -> Prediction:
    noisy = np.zeros((len(x), len(x)))
    for start in range(0, len(x), 200):
        noisy[start : start + 200, : start + 200] = widthwise.nngp_kernel(
            x[start : start + 200], x[: start + 200], **KERNEL
        )
    noisy.flat[:: len(x) + 1] += NOISE_SD**2
    cross = widthwise.nngp_kernel(x, x_test, **KERNEL)
    solved = cho_solve(cho_factor(noisy.T, overwrite_a=True, check_finite=False), cross, check_finite=False)
    return y @ solved, np.diag(widthwise.nngp_kernel(x_test, x_test, **KERNEL)) - np.sum(
        cross * solved, axis=0
    )


def by_widthwise(x: np.ndarray, y: np.ndarray, x_test: np.ndarray) -> Prediction:
    found = widthwise.nngp_regress(x, y, x_test, **KERNEL, noise_sd=NOISE_SD, solver="cg")
    assert found.converged
    return found.mean, found.variance


def by_gpytorch(x: np.ndarray, y: np.ndarray, x_test: np.ndarray, precision: str, rank: int) -> Prediction:
    import gpytorch
    import torch

    dtype = getattr(torch, precision)

    class Arccos(gpytorch.kernels.Kernel):
        def forward(
            self, x1: torch.Tensor, x2: torch.Tensor, diag: bool = False, **_: object
        ) -> torch.Tensor:
            if diag:
                return self._from((x1 * x2).sum(-1) + 1, (x1**2).sum(-1) + 1, (x2**2).sum(-1) + 1)
            # In strips, which is faster, and spares it several whole temporary matrices.
            out, var2 = x1.new_empty((len(x1), len(x2))), (x2**2).sum(-1) + 1
            for strip, part in zip(out.split(32), x1.split(32), strict=True):
                strip[:] = self._from(part @ x2.T + 1, (part**2).sum(-1, keepdim=True) + 1, var2)
            return out

        @staticmethod
        def _from(cov: torch.Tensor, var1: torch.Tensor, var2: torch.Tensor) -> torch.Tensor:
            sine = (var1 * var2 - cov**2).clamp_min(0).sqrt()
            return (sine + (torch.pi - torch.atan2(sine, cov)) * cov) / (2 * torch.pi) + 1

    class Model(gpytorch.models.ExactGP):
        def forward(self, inputs: torch.Tensor) -> gpytorch.distributions.MultivariateNormal:
            return gpytorch.distributions.MultivariateNormal(
                inputs.new_zeros(len(inputs)), self.kernel(inputs)
            )

    inputs, targets, test = (torch.tensor(array, dtype=dtype) for array in (x, y, x_test))
    likelihood = gpytorch.likelihoods.GaussianLikelihood().to(dtype)
    likelihood.noise = NOISE_SD**2
    model = Model(inputs, targets, likelihood)
    model.kernel = Arccos()
    with (
        torch.no_grad(),
        gpytorch.settings.max_preconditioner_size(rank),
        warnings.catch_warnings(action="ignore"),
    ):
        posterior = model.eval()(test)
        return posterior.mean.numpy(), posterior.variance.numpy()


def solve(solver: str, rows: int, out: Path) -> None:
    name, *settings = solver.split("-")
    if name == "gpytorch":
        import gpytorch  # noqa: F401  (before the clock starts)
    began = time.process_time()
    if name == "gpytorch":
        mean, variance = by_gpytorch(*problem(rows), settings[0], int(settings[1]))
    else:
        mean, variance = {"cholesky": by_cholesky, "widthwise": by_widthwise}[name](*problem(rows))
    np.savez(out, mean=mean, variance=variance, seconds=time.process_time() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", type=int, default=[2000, 20_000])
    parser.add_argument(
        "--rivals",
        nargs="*",
        default=["gpytorch-float32-500", "gpytorch-float64-15"],
        help="gpytorch-PRECISION-RANK",
    )
    parser.add_argument("--solve", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.solve:
        return solve(options.solve[0], options.rows[0], Path(options.solve[1]))
    from benchmarks.common import add_row, run_python

    table: list = []
    for rows in options.rows:
        results = {}
        for solver in ["cholesky", "widthwise", *options.rivals]:
            with tempfile.TemporaryDirectory() as folder:
                out = Path(folder, "out.npz")
                usage = run_python(
                    "-m", "benchmarks.large_data", "--rows", str(rows), "--solve", solver, str(out)
                )
                found = results[solver] = dict(np.load(out))
            exact, seconds = results["cholesky"], float(found["seconds"])
            row = {
                "rows": rows,
                "solver": solver,
                "cpu_seconds": seconds,
                "over_widthwise": seconds / float(results.get("widthwise", {"seconds": np.nan})["seconds"]),
                "peak_mb": usage.peak_mb,
                "mean_error": float(np.abs(found["mean"] - exact["mean"]).max()),
                "variance_error_share": float(np.abs(found["variance"] / exact["variance"] - 1).max()),
            }
            add_row(table, row, "large_data")


if __name__ == "__main__":
    main()
