"""Arrays as `.npy` members. A header is believed only as far as the bytes behind it bear it out."""

import io
import math
import tokenize
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fobprint.errors import ModelError

Arrays = Mapping[str, NDArray[Any]]
# numpy reads a header as a Python literal, and passes on whatever that raises.
_HEADER_FAULTS = (ValueError, TypeError, SyntaxError, RecursionError, MemoryError, LookupError)


def pack(folder: str, arrays: Arrays) -> dict[str, bytes]:
    members = {}
    for name, array in arrays.items():
        np.save(file := io.BytesIO(), array, allow_pickle=False)
        members[f"{folder}/{name}.npy"] = file.getvalue()
    return members


def unpack(folder: str, members: Mapping[str, bytes]) -> dict[str, NDArray[Any]]:
    """The arrays are read-only views of the members."""
    arrays = {}
    for path, content in members.items():
        if path.startswith(f"{folder}/"):
            try:
                array = _array(content)
            except (*_HEADER_FAULTS, tokenize.TokenError, Warning) as error:
                raise ModelError(f"{path} is not an array of finite numbers: {error}") from error
            arrays[path.removeprefix(f"{folder}/").removesuffix(".npy")] = array
    return arrays


def _array(content: bytes) -> NDArray[Any]:
    file = io.BytesIO(content)
    if np.lib.format.read_magic(file) != (1, 0):
        raise ValueError("its .npy version is not 1.0")
    with warnings.catch_warnings(action="error"):
        shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(file)
    if dtype.kind not in "biuf":
        raise ValueError(f"its type is {dtype}")
    if math.prod(shape) * dtype.itemsize != len(content) - file.tell():
        raise ValueError("its size is not what its header says")
    flat = np.frombuffer(content[file.tell() :], dtype)  # the slice is aligned afresh
    if not np.isfinite(flat).all():
        raise ValueError("it holds NaN or infinity")
    return flat.reshape(shape, order="F" if fortran_order else "C")
