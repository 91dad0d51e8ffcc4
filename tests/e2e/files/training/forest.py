"""Tunes a random forest on the digits. With --pool, its settings are tried through an Executor."""

import sys

import numpy
import sklearn
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score


def train(depth):
    forest = RandomForestClassifier(10, max_depth=depth, random_state=0)
    # Two jobs make joblib start processes, which need semaphores and /dev/shm.
    scores = cross_val_score(forest, *load_digits(return_X_y=True), cv=2, n_jobs=2)
    return f"{scores.mean():.4f} {sys.version} {sklearn.__version__} {numpy.__version__}"


if __name__ == "__main__":
    if "--pool" in sys.argv:
        import jmcluster

        with jmcluster.Executor() as pool:
            print(*pool.map(train, [4, 8]), sep="\n")
    else:
        print(*map(train, [4, 8]), sep="\n")
