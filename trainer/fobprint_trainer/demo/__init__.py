"""The whole product on simulated fobs: recordings, a model, the service loop and a broker."""
