"""The default rating predictor: Bayesian factorisation on the server, and a Gaussian process on the device."""
