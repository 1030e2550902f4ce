"""The SVM's dual problem on a precomputed kernel.

Both solvers take an (N, N) kernel and (N,) labels of +1 and -1, and return (N,) coefficients alpha_i y_i and the bias.
"""

import ctypes
from functools import cache
from typing import Any

import numpy as np

TOLERANCE = 1e-6  # LIBSVM's 1e-3 lets the order of the rows show in a score's third digit


@cache
def _openmp() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="openmp")


def solve(kernel: np.ndarray, labels: np.ndarray, cost: float) -> tuple[np.ndarray, float]:
    """0 <= alpha_i <= cost, with LIBSVM."""
    from libsvm import svm

    count = len(labels)
    # The binding would fill these nodes one by one in Python, which takes far longer than solving.
    nodes = np.empty((count, count + 2), np.dtype([("index", np.intc), ("value", np.double)], align=True))
    nodes["index"] = [*range(count + 1), -1]
    nodes["value"][:, 0] = np.arange(1, count + 1)
    nodes["value"][:, 1:-1] = kernel
    rows = (nodes.ctypes.data + nodes.strides[0] * np.arange(count)).astype(np.uintp)
    targets = np.ascontiguousarray(labels, np.double)
    problem = svm.svm_problem([], [], isKernel=True)
    problem.l = count
    problem.y = targets.ctypes.data_as(ctypes.POINTER(ctypes.c_double))
    problem.x = rows.ctypes.data_as(ctypes.POINTER(ctypes.POINTER(svm.svm_node)))
    parameters = svm.svm_parameter(f"-t 4 -q -c {float(cost)!r} -e {TOLERANCE}")
    svm.libsvm.svm_set_print_string_function(parameters.print_func)
    with _openmp().limit(limits=1):  # for this thread alone; on a precomputed kernel LIBSVM's threads only spin
        model = svm.toPyModel(svm.libsvm.svm_train(problem, parameters))
    coefficients = np.zeros(count)
    coefficients[np.array(model.sv_indices[: model.l], int) - 1] = model.sv_coef[0][: model.l]
    return coefficients, -model.rho[0]


def solve_fuzzy(
    kernel: np.ndarray, labels: np.ndarray, cost: float, memberships: np.ndarray
) -> tuple[np.ndarray, float]:
    """0 <= alpha_i <= s_i cost, with scikit-learn: stock LIBSVM has no cost per example."""
    from sklearn.svm import SVC

    # With a precomputed kernel, scikit-learn misnumbers the rows after one of weight 0.
    kept = np.flatnonzero(memberships > 0)
    machine = SVC(kernel="precomputed", C=cost, tol=TOLERANCE)
    values = kernel if len(kept) == len(labels) else kernel.take(kept, 0).take(kept, 1)
    machine.fit(values, labels[kept], sample_weight=memberships[kept])
    coefficients = np.zeros(len(labels))
    coefficients[kept[machine.support_]] = machine.dual_coef_[0]
    return coefficients, float(machine.intercept_[0])
