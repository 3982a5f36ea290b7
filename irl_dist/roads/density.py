"""How thickly fixes lie, as a picture that holds only the pixels with traffic."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from irl_dist.arrays import Floats, Ints

PIXEL_M = 8.0  # About the error of a fix.
ROW = 1 << 24  # A pixel's key is its row times this, plus its column. Its neighbours are ±1 and ±ROW.
TILE, MARGIN = 224, 16  # In pixels. Together they make 256, a fast size for the Fourier transform.
ACROSS_M, ALONG_M = 7.0, 30.0  # Fixes are spread mostly along a street, to close the gaps between them.
BEARINGS = 12
MIN_TILE_FIXES = 8  # Fewer than this in three square kilometres are stray.
FLOOR = 0.03  # Fixes in a pixel, below which there is no road.
CROWD = 0.5  # Fixes in a pixel, above which more count for ever less, so that a rank outshines no street.


class Picture(NamedTuple):
    pixel: Ints  # keys, ascending
    height: Floats  # 0 at the floor; a given rise is about as sure a sign of a road at any level


def pixel_of(place: Floats) -> Ints:
    """The keys of places, which are x + iy in metres."""
    column, row = (np.floor(axis / PIXEL_M).astype(np.int64) + ROW // 2 for axis in (place.real, place.imag))
    return row * ROW + column


def centre_of(pixel: Ints) -> Floats:
    row, column = np.divmod(pixel, ROW)
    return (column + 1j * row - (ROW // 2 - 0.5) * (1 + 1j)) * PIXEL_M


def draw(pixel: Ints, fixes: Floats) -> Picture:
    """Smooth the counts of distinct pixels along whichever bearing gathers the most."""
    row, column = np.divmod(pixel, ROW)
    # A pixel near a tile's edge also lies in the margins of up to three others.
    tiles = np.stack(
        [
            (row + up) // TILE * ROW + (column + right) // TILE
            for up in (-MARGIN, MARGIN)
            for right in (-MARGIN, MARGIN)
        ]
    )
    is_new = np.stack(
        [
            tiles[0] >= 0,
            tiles[1] != tiles[0],
            tiles[2] != tiles[0],
            (tiles[3] != tiles[1]) & (tiles[3] != tiles[2]),
        ]
    )
    tile, member = tiles[is_new], np.nonzero(is_new)[1]
    order = np.argsort(tile, kind="stable")
    tile, first = np.unique(tile[order], return_index=True)
    spot, strokes = (
        _brush(0, ACROSS_M / 2, ACROSS_M / 2),
        np.stack([_brush(np.pi * turn / BEARINGS, ALONG_M, ACROSS_M) for turn in range(BEARINGS)]),
    )
    parts = [(np.empty(0, np.int64), np.empty(0, np.float32))]
    for key, members in zip(tile.tolist(), np.split(member[order], first[1:]), strict=False):
        if fixes[members].sum() < MIN_TILE_FIXES:
            continue
        top, left = key // ROW * TILE, key % ROW * TILE
        counts = np.zeros((TILE + 2 * MARGIN,) * 2, np.float32)
        counts[row[members] - top + MARGIN, column[members] - left + MARGIN] = fixes[members]
        level = np.log1p(np.maximum(fft.irfft2(fft.rfft2(counts) * spot), 0) / CROWD) * CROWD
        level = fft.irfft2(fft.rfft2(level) * strokes).max(axis=0)[MARGIN:-MARGIN, MARGIN:-MARGIN]
        rows, columns = np.nonzero(level > FLOOR)
        parts.append(
            ((rows + top) * ROW + columns + left, _height(level[rows, columns]) - _height(np.float32(FLOOR)))
        )
    keys, heights = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(keys)
    return Picture(keys[order], heights[order])


def _height(level: Floats) -> Floats:
    return np.sqrt(level)


def _brush(bearing: float, along_m: float, across_m: float) -> Floats:
    """The Fourier transform of a Gaussian that sums to 1."""
    offset_m = fft.fftfreq(TILE + 2 * MARGIN) * (TILE + 2 * MARGIN) * PIXEL_M
    turned = (offset_m + 1j * offset_m[:, None]) * np.exp(-1j * bearing)
    brush = np.exp(-0.5 * ((turned.real / along_m) ** 2 + (turned.imag / across_m) ** 2))
    return fft.rfft2(brush / brush.sum()).real.astype(np.float32)
