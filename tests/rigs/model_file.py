"""Model files taken apart and put together again, with no help from the code under test."""

import hashlib
import io
import json
import zipfile

import numpy as np

MANIFEST, SEAL = "manifest.json", "manifest.sha256"


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(members, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def sealed(members, /, **fields):
    """With `fields` put in the manifest, and every hash made right."""
    rest = {name: data for name, data in members.items() if name not in (MANIFEST, SEAL)}
    hashes = {name: hashlib.sha256(data).hexdigest() for name, data in rest.items()}
    text = json.dumps(json.loads(members[MANIFEST]) | {"members": hashes} | fields).encode()
    return {MANIFEST: text, SEAL: hashlib.sha256(text).hexdigest().encode(), **rest}


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def array_of(content):
    return np.load(io.BytesIO(content))
