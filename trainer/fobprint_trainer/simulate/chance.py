"""Keys in, repeatable random numbers out."""

import hashlib
import math

import numpy as np

from fobprint.records import Complexes

Seed = int | str


def stream(*keys: Seed) -> np.random.Generator:
    """A generator that depends on every key and on nothing else."""
    digest = hashlib.blake2b("/".join(map(str, keys)).encode(), digest_size=16).digest()
    return np.random.Generator(np.random.SFC64(int.from_bytes(digest)))


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def white_noise(rng: np.random.Generator, count: int, power: float) -> Complexes:
    """Complex Gaussian noise by Box-Muller, which vectorises where numpy's ziggurat does not."""
    words = rng.bit_generator.random_raw(count).view(np.int32).astype(np.float32)
    radius, angle = words[:count], words[count:]
    np.abs(radius, out=radius)
    radius += 0.5
    radius *= 2.0**-31
    np.log(radius, out=radius)
    radius *= -float(power)
    np.sqrt(radius, out=radius)
    angle *= math.pi * 2.0**-31
    noise = np.empty(count, np.complex64)
    np.multiply(radius, np.cos(angle), out=noise.real)
    np.multiply(radius, np.sin(angle), out=noise.imag)
    return noise
