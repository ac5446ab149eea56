"""Fits a simulator in C to noisy measurements, with SciPy. Given a file's name, it also plots the fit there."""

import sys
from pathlib import Path

import enzyme_cc
import numpy as np
from scipy.optimize import least_squares

SAMPLES = 80

library = enzyme_cc.compile(Path(__file__).with_name("oscillator.c"))
simulate = library.simulate.declare(outputs={"places": "samples"})
jacobian = enzyme_cc.jacobian(simulate)

measured = simulate([4.0, 0.3, -0.2], SAMPLES) + np.random.default_rng(0).normal(0, 0.02, SAMPLES)
guess = [3.5, 0.6, -0.1]
fit = least_squares(lambda p: simulate(p, SAMPLES) - measured, guess, lambda p: jacobian(p, SAMPLES))
print("stiffness {:.1f}, friction {:.2f}, wall {:.2f}".format(*fit.x))

if len(sys.argv) > 1:
    from matplotlib import pyplot

    times = 0.1 * np.arange(SAMPLES)
    figure, axes = pyplot.subplots(figsize=(7, 2.6), layout="constrained")
    axes.plot(times, measured, ".", color="black", label="measured")
    axes.plot(times, simulate(guess, SAMPLES), "--", color="grey", label="first guess")
    axes.plot(times, simulate(fit.x, SAMPLES), label="fit")
    axes.set(xlabel="time", ylabel="place")
    axes.legend(ncols=3)
    figure.savefig(sys.argv[1])
