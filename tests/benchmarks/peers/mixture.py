"""scikit-learn's mixture of full Gaussians, five iterations at a time.

usage: mixture.py TRAIN.npy VALID.npy PARTS
Each line is the processor seconds of fitting so far, and the held-out log-likelihood. It stops when
that gains under a tenth of a nat.
"""

import sys
import time
import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

warnings.simplefilter("ignore", ConvergenceWarning)
train, valid = np.load(sys.argv[1]), np.load(sys.argv[2])
mixture = GaussianMixture(int(sys.argv[3]), max_iter=5, tol=0, reg_covar=1e-4, warm_start=True, random_state=0)
spent, figures = 0, [-np.inf]
while len(figures) < 2 or figures[-1] > figures[-2] + 0.1:
    begin = time.process_time()
    mixture.fit(train)
    spent += time.process_time() - begin
    figures.append(mixture.score(valid))
    print(f"{spent:.1f} {figures[-1]:.2f}", flush=True)
