"""The model file: a zip of a JSON manifest, `.npy` arrays and the `.tflite`. Data only."""

from fobprint.bundle.archive import editing, load, save
from fobprint.bundle.model import Model

__all__ = ["Model", "editing", "load", "save"]
