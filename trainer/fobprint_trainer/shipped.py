"""The folders that travel with the package: `models`, `ansible` and `firmware`."""

from pathlib import Path


def shipped(folder: str) -> Path:
    """Inside the package when it is installed from a wheel, else at the top of the checkout."""
    package = Path(__file__).parent
    return package / folder if (package / folder).is_dir() else package.parents[1] / folder
