"""search.py SYSTEM BYTES HEAD LAPTOP: a grid search of 80 fits. Prints its scores."""

import os
import sys

import joblib
import numpy as np
from sklearn.datasets import make_classification
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, StratifiedKFold

FEATURES = 100
ALPHAS = [4.0**n for n in range(16)]
SYSTEM, BYTES, HEAD, LAPTOP = sys.argv[1:]

x, y = make_classification(int(BYTES) // 8 // FEATURES, FEATURES, n_informative=30, random_state=0)


def through_joblib(backend, **options):
    search = GridSearchCV(RidgeClassifier(), {"alpha": ALPHAS}, n_jobs=-1, refit=False)
    with joblib.parallel_backend(backend, **options):
        return search.fit(x, y).cv_results_["mean_test_score"]


def on_jm():
    import jmcluster.joblib  # noqa: F401

    return through_joblib("jmcluster")


def on_dask():
    from distributed import Client

    client = Client(f"{HEAD}:8786", timeout=120)
    return through_joblib("dask", client=client)


def fit(alpha, x, y, train, test):
    return RidgeClassifier(alpha).fit(x[train], y[train]).score(x[test], y[test])


def on_ray():
    """As plain tasks, since Ray's backend for joblib did not finish in this lab."""
    import ray

    ray.init(f"{HEAD}:6379", _node_ip_address=LAPTOP, log_to_driver=False)
    remote, data = ray.remote(fit).remote, (ray.put(x), ray.put(y))
    folds = [[*map(ray.put, fold)] for fold in StratifiedKFold().split(x, y)]
    scores = [[remote(alpha, *data, *fold) for fold in folds] for alpha in ALPHAS]
    return [np.mean(ray.get(each)) for each in scores]


runs = {"jm": on_jm, "dask": on_dask, "ray": on_ray, "alone": lambda: through_joblib("sequential")}
print(*(f"{score:.6f}" for score in runs[SYSTEM]()), flush=True)
os._exit(0)  # some clients take long to shut down
