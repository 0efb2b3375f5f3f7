"""Biased matrix factorisation."""

from typing import ClassVar

from pocketrec_server.learning.models.cp import CP, CPSettings


class MatrixFactorisation(CP):
    """r = mean + b_u + b_i + p_u · q_i, by stochastic gradient descent: CP with no context."""

    settings = CPSettings()
    grid: ClassVar = {"factors": (10, 32, 64), "penalty": (0.02, 0.05, 0.1, 0.15, 0.2), "epochs": (20, 50, 100)}
    signals = ()
