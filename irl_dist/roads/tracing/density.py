"""How thickly fixes lie, as a picture that holds only the pixels with traffic."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from irl_dist.arrays import Bools, Floats, Ints
from irl_dist.roads.geometry import Places

PIXEL_M = 8.0  # About the error of a fix.
ROW = 1 << 24  # A pixel's key is its row times this, plus its column. Its neighbours are ±1 and ±ROW.
TILE, MARGIN = 224, 16  # In pixels. With both margins a tile is 256 wide, which suits the Fourier transform.
MIN_TILE_FIXES = 20  # Fewer than this in four square kilometres draw no street.

SPOT_M = 3.5  # Shares a fix with the pixels beside it, so that its place within a pixel hardly matters.
CROWD = 0.8  # Fixes in a pixel, above which more count for ever less, so that a rank outshines no street.
ACROSS_M, ALONG_M = 7.0, 50.0  # A stroke spreads fixes along a street, to close the gaps between them.
BEARINGS = 12  # A stroke then misses a street's bearing by less than its own width.
HAZE, HAZE_M = 0.3, 25.0  # This share of a wider stroke is taken off, to show streets among tall buildings.
ROUND, ROUND_M = 0.25, 12.0  # This share of a round brush is mixed in, to keep a ridge on the centre line.
FLOOR = 0.015  # Fixes in a pixel, below which there is no street.
SPECK_PIXELS = 250  # A lone patch of no more is too small to hold the least island of streets that is kept.
CREST_PIXELS, CREST_SHARE = 3, 0.7  # So far to each side of a crest, the level has sunk to this share.

_INNER = np.s_[MARGIN:-MARGIN, MARGIN:-MARGIN]


class Picture(NamedTuple):
    pixel: Ints  # keys, ascending
    height: Floats  # 0 at the floor
    is_crest: Bools  # whether the pixel looks like the middle of a street, and not like its blur


def pixel_of(place: Places) -> Ints:
    column, row = (np.floor(axis / PIXEL_M).astype(np.int64) + ROW // 2 for axis in (place.real, place.imag))
    return row * ROW + column


def centre_of(pixel: Ints) -> Places:
    row, column = np.divmod(pixel, ROW)
    return (column + 1j * row - (ROW // 2 - 0.5) * (1 + 1j)) * PIXEL_M


def draw(pixel: Ints, fixes: Floats) -> Picture:
    """The picture of the fixes counted in distinct pixels."""
    parts = [Picture(np.empty(0, np.int64), np.empty(0, np.float32), np.empty(0, np.bool_))]
    parts += [_paint(corner, counts) for corner, counts in _tiles(pixel, fixes)]
    keys, height, is_crest = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(keys, kind="stable")
    return Picture(keys[order], height[order], is_crest[order])


def _tiles(pixel: Ints, fixes: Floats) -> Iterator[tuple[int, Floats]]:
    """The key of each tile's first pixel, and the counts in the tile and its margins."""
    row, column = np.divmod(pixel, ROW)
    tiles, members = [], []
    for up in (0, 1):
        for right in (0, 1):
            tile_row, tile_column = (row - MARGIN) // TILE + up, (column - MARGIN) // TILE + right
            within = np.flatnonzero((row + MARGIN >= tile_row * TILE) & (column + MARGIN >= tile_column * TILE))
            tiles.append((tile_row * ROW + tile_column)[within] * TILE)
            members.append(within)
    tile, member = np.concatenate(tiles), np.concatenate(members)
    order = np.argsort(tile)
    corners, first = np.unique(tile[order], return_index=True)
    for corner, own in zip(corners.tolist(), np.split(member[order], first)[1:], strict=True):
        if fixes[own].sum() >= MIN_TILE_FIXES:
            counts = np.zeros((TILE + 2 * MARGIN,) * 2, np.float32)
            counts[row[own] - corner // ROW + MARGIN, column[own] - corner % ROW + MARGIN] = fixes[own]
            yield corner, counts


def _paint(corner: int, counts: Floats) -> Picture:
    """Smooth a tile along whichever bearing gathers the most fixes."""
    spots = np.maximum(fft.irfft2(fft.rfft2(counts) * _brush(0, SPOT_M, SPOT_M)), 0)
    spectrum = fft.rfft2(np.log1p(spots / CROWD) * CROWD)
    nearby = fft.irfft2(spectrum * _brush(0, ROUND_M, ROUND_M))
    bearings = np.arange(BEARINGS) * np.pi / BEARINGS
    strokes = np.stack(
        [
            fft.irfft2(spectrum * (_brush(one, ALONG_M, ACROSS_M) - HAZE * _brush(one, ALONG_M, HAZE_M)))
            for one in bearings.tolist()
        ]
    )
    level = (1 - ROUND) * strokes.max(axis=0) + ROUND * nearby
    row, column = (axis + MARGIN for axis in np.nonzero(_without_specks(level > FLOOR)[_INNER]))
    own = level[row, column]
    bearing = bearings[strokes[:, row, column].argmax(axis=0)]
    up, right = (np.rint(CREST_PIXELS * side).astype(np.int64) for side in (np.cos(bearing), -np.sin(bearing)))
    beside = np.maximum(level[row + up, column + right], level[row - up, column - right])
    is_crest = (beside < CREST_SHARE * own) & (nearby[row, column] > own / 2)
    pixel = corner + (row - MARGIN) * ROW + column - MARGIN
    return Picture(pixel, _height(own) - _height(np.array(FLOOR, np.float32)), is_crest)


def _without_specks(is_lit: Bools) -> Bools:
    """Many lit pixels are the blur of stray fixes, which would only slow the search for ridges."""
    patch, _ = ndimage.label(is_lit)
    is_kept = np.bincount(patch.ravel()) > SPECK_PIXELS
    is_kept[patch[[0, -1]]] = is_kept[patch[:, [0, -1]]] = True  # These may go on in the next tile.
    return is_lit & is_kept[patch]


def _height(level: Floats) -> Floats:
    """The root evens out the noise of small counts; the second term restores contrast among large ones."""
    return np.sqrt(level) + level / 2


@cache
def _brush(bearing: float, along_m: float, across_m: float) -> Floats:
    """The Fourier transform of a Gaussian that sums to 1."""
    offset_m = fft.fftfreq(TILE + 2 * MARGIN) * (TILE + 2 * MARGIN) * PIXEL_M
    turned = (offset_m + 1j * offset_m[:, None]) * np.exp(-1j * bearing)
    brush = np.exp(-0.5 * ((turned.real / along_m) ** 2 + (turned.imag / across_m) ** 2))
    return fft.rfft2(brush / brush.sum()).real.astype(np.float32)
