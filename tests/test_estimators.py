import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import widthwise
from widthwise import BNNClassifier, BNNRegressor, NNGPClassifier, NNGPRegressor
from widthwise.fitting.stability import Stability

pytestmark = [
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
    pytest.mark.usefixtures("compiled_hmc"),
]
GIVEN = {"weight_variance": 1.0, "bias_variance": 0.5, "noise_sd": 0.3}
RNG = np.random.default_rng(0)
X = RNG.normal(3, 2, size=(60, 2))
Y = 50 + 10 * np.abs(X[:, 0] - 3) + RNG.normal(size=60)


@pytest.mark.parametrize(
    "estimator",
    [
        BNNRegressor(6, max_iterations=100, **GIVEN),
        BNNClassifier(6, max_iterations=100, weight_variance=1.0, bias_variance=0.5),
        NNGPRegressor(**GIVEN),
        NNGPClassifier(**GIVEN),
        *(
            pytest.param(estimator, marks=pytest.mark.slow)
            for estimator in (
                BNNRegressor(10, max_iterations=300),
                BNNClassifier(10, max_iterations=300),
                NNGPRegressor(),
                NNGPClassifier(),
            )
        ),
    ],
    ids=repr,
)
def test_scikit_learns_own_checks(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []
    assert len(results) > 40


def test_the_nngp_estimators_give_what_the_functions_give():
    model = NNGPRegressor(standardize=False, **GIVEN).fit(X[:50], Y[:50])
    expected = widthwise.nngp_regress(X[:50], Y[:50], X[50:], activation="relu", **GIVEN)
    np.testing.assert_allclose(
        model.predict(X[50:], return_std=True), [expected.mean, expected.variance**0.5]
    )
    labels = np.where(Y > 62, "high", "low")
    np.testing.assert_allclose(
        NNGPClassifier(**GIVEN).fit(X[:50], labels[:50]).predict_proba(X[50:]),
        widthwise.nngp_classify(X[:50], labels[:50], X[50:], **GIVEN).probabilities,
    )


def test_the_inferring_estimators_agree_with_compare():
    frame = pd.DataFrame(X, columns=["a", "b"]).assign(y=Y)
    train, test = frame[:50], frame[50:]
    found = widthwise.compare(train, test, target="y", widths=[20], max_iterations=1000, folds=2).predictions
    for width, estimator, error in [
        (np.inf, NNGPRegressor(), 1e-6),
        (20, BNNRegressor(20, max_iterations=1000, random_state=1), 0.3),
    ]:
        mean = estimator.fit(train[["a", "b"]], train["y"]).predict(test[["a", "b"]])
        own = found[found["width"] == width]
        assert (np.abs(mean - own["mean"]) < error * own["sd"]).all()


def test_they_work_in_parallel_searches_and_leave_no_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pipeline = make_pipeline(StandardScaler(), BNNRegressor(max_iterations=100, random_state=0))
    search = GridSearchCV(pipeline, {"bnnregressor__width": [1, 8]}, cv=2, n_jobs=2).fit(X, Y)
    assert search.best_params_ == {"bnnregressor__width": 8}  # one unit cannot make two slopes
    assert search.best_score_ == pytest.approx(cross_val_score(search.best_estimator_, X, Y, cv=2).mean())
    assert search.best_score_ > 0.9
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("error", [0, 9])
def test_an_unconverged_fit_warns_only_if_its_held_out_score_has_not_settled(monkeypatch, recwarn, error):
    monkeypatch.setattr(Stability, "of", lambda *_: Stability(12, 3, error, 0, 0, 0))
    if not error:
        monkeypatch.delattr("widthwise.fitting.of_limits.draws_for")  # A settled score needs no limit.
    fitted = BNNRegressor(8, max_iterations=100, random_state=0).fit(X, Y).posterior_
    assert not fitted.converged
    assert bool(fitted.doubt) == any(each.category is ConvergenceWarning for each in recwarn) == bool(error)


def test_a_narrow_network_warns_and_a_bad_parameter_is_named():
    with pytest.warns(ConvergenceWarning, match="so narrow"):
        BNNRegressor(2, max_iterations=100).fit(X, Y)
    with pytest.raises(ValueError, match="width is 0"):
        BNNRegressor(0).fit(X, Y)
