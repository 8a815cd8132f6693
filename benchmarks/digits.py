"""NNGP classification beside scikit-learn's GP classifier, on its bundled digits."""

import time

from sklearn.datasets import load_digits
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process.kernels import RBF
from sklearn.metrics import accuracy_score, log_loss
from sklearn.model_selection import train_test_split

import widthwise
from benchmarks.common import add_row


def main() -> None:
    pixels, digits = load_digits(return_X_y=True)
    x, x_test, labels, truth = train_test_split(
        pixels / 16, digits, test_size=0.5, random_state=0, stratify=digits
    )
    models = {
        "NNGP": lambda: widthwise.nngp_classify(x, labels, x_test).probabilities,
        "NNGP, not standardised": lambda: (
            widthwise.nngp_classify(x, labels, x_test, standardize=False).probabilities
        ),
        "scikit-learn, RBF with fitted scale and lengthscale": lambda: (
            GaussianProcessClassifier(100.0 * RBF(4.0)).fit(x, labels).predict_proba(x_test)
        ),
    }
    rows: list = []
    for name, predict in models.items():
        began = time.process_time()
        probabilities = predict()
        scores = {
            "accuracy": accuracy_score(truth, probabilities.argmax(axis=1)),
            "log_loss": log_loss(truth, probabilities),
        }
        add_row(rows, {"model": name, **scores, "cpu_seconds": time.process_time() - began}, "digits")


if __name__ == "__main__":
    main()
