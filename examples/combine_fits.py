"""Write a stack of frames as a FITS cube, memory-map it, and combine it in several ways."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from astropy.io import fits
from matplotlib.colors import AsinhNorm
from matplotlib.figure import Figure
from stack_frames import simulated_stack

import nanstats


def combinations(cube: np.ndarray) -> dict[str, np.ndarray]:
    return {
        "One frame": np.array(cube[0]),
        "nanmean": nanstats.nanmean(cube, axis=0),
        "nanmedian": nanstats.nanmedian(cube, axis=0),
        "sigma_clipped_stats().mean": nanstats.sigma_clipped_stats(cube, axis=0).mean,
    }


def draw(images: dict[str, np.ndarray], picture: Path) -> None:
    figure = Figure(figsize=(10, 2.8), layout="constrained")
    for axes, (title, image) in zip(figure.subplots(1, len(images)), images.items(), strict=True):
        axes.imshow(image - 100, "magma", AsinhNorm(20, -10, 400), interpolation="nearest")
        axes.set(title=title, xticks=[], yticks=[], facecolor="grey")
    figure.savefig(picture, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path, help="where to save the comparison, such as out.png")
    picture = parser.parse_args().picture
    with tempfile.TemporaryDirectory() as folder:
        fits.writeto(Path(folder, "cube.fits"), simulated_stack(size=200))
        with fits.open(Path(folder, "cube.fits"), memmap=True) as file:
            images = combinations(file[0].data)  # Big-endian, and read where it lies.
    for title, image in images.items():
        corner = image[:30, :30]
        print(f"{title:27} noise of the sky {nanstats.nanstd(corner):7.1f}")
    draw(images, picture)


if __name__ == "__main__":
    main()
