"""NumPy's half of TestAgainstNumPy: `save DIR` writes arrays, `judge DIR` checks our copies."""

import sys
from pathlib import Path

import numpy as np

TYPES = ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]
SHAPE = (3, 5, 7)


def save(folder: Path) -> None:
    rng = np.random.default_rng(1)
    for code in TYPES:
        for name, order in [("little", "<"), ("big", ">")]:
            dtype = np.dtype(order + code)
            # Random bits reach NaN, subnormals and the ends of each range.
            bits = rng.bytes(dtype.itemsize * int(np.prod(SHAPE)))
            array = np.frombuffer(bits, dtype).reshape(SHAPE)
            np.save(folder / f"{code}-{name}-c.npy", array)
            np.save(folder / f"{code}-{name}-f.npy", np.asfortranarray(array))
    np.save(folder / "every-half.npy", np.arange(1 << 16, dtype=np.uint16).view(np.float16))
    np.save(folder / "transposed.npy", rng.normal(size=(300, 250)).T)
    np.save(folder / "bool.npy", np.array([True, False]))
    np.save(folder / "empty.npy", np.zeros((0, 4)))
    for version in (2, 3):
        with (folder / f"version-{version}.npy").open("wb") as file:
            np.lib.format.write_array(file, np.arange(5.0), version=(version, 0))


def judge(folder: Path) -> None:
    paths = list(folder.glob("*.npy"))
    assert paths, "nothing was saved"
    np.seterr(all="ignore")
    for path in paths:
        ours, theirs = np.load(f"{path}.ours"), np.load(path).astype(np.float32)
        assert ours.dtype == np.float32, path.name
        assert np.array_equal(ours, theirs, equal_nan=True), path.name


if __name__ == "__main__":
    {"save": save, "judge": judge}[sys.argv[1]](Path(sys.argv[2]))
