"""Plain measurements of simulated recordings, sharing no code with the simulator or the product."""

import numpy as np


def samples(iq):
    """cs8 or cf32 pairs as complex numbers, with full scale as 1."""
    return (iq[:, 0] + 1j * iq[:, 1].astype(float)) / (128 if iq.dtype == np.int8 else 1)


def smooth(values, count):
    return np.convolve(values, np.ones(count) / count, "same")


def crossings(values, level):
    """Where `values` passes `level`, in samples and parts of a sample."""
    before = np.flatnonzero(np.diff(values > level))
    return before + (level - values[before]) / (values[before + 1] - values[before])


def pulses(signal):
    """Start and end of each pulse of a strong OOK signal."""
    envelope = abs(signal)
    return crossings(envelope, np.median(envelope[envelope > envelope.max() / 3]) / 2).reshape(
        -1, 2
    )


def late_halves(signal):
    """The settled part of each pulse."""
    return [signal[int((start + end) / 2) : int(end) - 4] for start, end in pulses(signal)]


def frequency_hz(pieces, rate_hz):
    turn = sum(np.vdot(piece[:-1], piece[1:]) for piece in pieces)
    return np.angle(turn) * rate_hz / 2 / np.pi


def spectrum(signal, rate_hz, size=256):
    """Frequencies, and the power per hertz at each."""
    window = np.hanning(size)
    frames = signal[: signal.size // size * size].reshape(-1, size) * window
    density = np.mean(abs(np.fft.fft(frames)) ** 2, axis=0) / np.sum(window**2) / rate_hz
    return np.fft.fftfreq(size, 1 / rate_hz), density


def line(signal, offset_hz, rate_hz):
    """The complex amplitude of a steady tone."""
    return np.mean(signal * np.exp(-2j * np.pi * offset_hz / rate_hz * np.arange(signal.size)))


def decibels(ratio):
    return 10 * np.log10(ratio)
