import numpy as np
import pandas as pd
import pytest

from engine import ExpressionData


@pytest.fixture(scope="session")
def made_up():
    """Makes data from values, their classes and any other annotations."""

    def make(values, labels, **annotations):
        values = pd.DataFrame(values).rename(index="s{}".format, columns="g{}".format)
        samples = pd.DataFrame({"class": labels, **annotations}, values.index).astype("str")
        return ExpressionData(values, samples, pd.DataFrame(index=values.columns), label="class")

    return make


@pytest.fixture(scope="module")
def counts(made_up):
    random, labels = np.random.default_rng(0), np.tile(["case", "control"], 20)
    means = np.exp(random.normal(3, 2, 600)) * random.gamma(5, 0.2, (40, 600)) * random.uniform(0.5, 2, (40, 1))
    means[labels == "case", :20] *= 2
    return made_up(random.poisson(means).astype(float), labels)
