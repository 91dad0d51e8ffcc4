"""search.py SYSTEM BYTES HEAD LAPTOP: a grid search of 80 fits. Prints its scores."""

import os
import sys

import joblib
from sklearn.datasets import make_classification
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV

FEATURES = 100
SYSTEM, BYTES, HEAD, LAPTOP = sys.argv[1:]

x, y = make_classification(int(BYTES) // 8 // FEATURES, FEATURES, n_informative=30, random_state=0)
search = GridSearchCV(RidgeClassifier(), {"alpha": [4.0**n for n in range(16)]}, n_jobs=-1)

# Each as its own manual has it.
if SYSTEM == "jm":
    import jmcluster.joblib  # noqa: F401

    backend = joblib.parallel_backend("jmcluster")
elif SYSTEM == "dask":
    from distributed import Client

    client = Client(f"{HEAD}:8786", timeout=120)
    backend = joblib.parallel_backend("dask", scatter=[x, y])
elif SYSTEM == "ray":
    import ray
    from ray.util.joblib import register_ray

    ray.init(f"{HEAD}:6379", _node_ip_address=LAPTOP, log_to_driver=False)
    register_ray()
    backend = joblib.parallel_backend("ray")
else:
    backend = joblib.parallel_backend("sequential")

with backend:
    search.fit(x, y)
print(*(f"{score:.6f}" for score in search.cv_results_["mean_test_score"]), flush=True)
os._exit(0)  # some clients take long to shut down
