"""The smooth edges between zones, which the polygons and the painted maps share.

An edge crosses each line between two unlike cell centres once, and never reaches a centre. Between crossings it runs
straight, or through the cells' corner where more than two edges meet. So the zones can neither overlap nor leave a
gap, and each centre stays in its own zone. A crossing depends only on the cells within `HALO_CELLS`.

Rows and columns count corners: the corner (row, col) is the north-west one of that cell.
"""

import numpy as np
from rasterio.windows import Window

from engine.core.kernels import kernel
from engine.core.raster import Raster
from engine.core.records import Array

OFF_GRID = 255
STEPS_PER_CELL = 40  # vertices lie on this lattice, so that both sides of an edge compute exactly the same
_HALF_CELL = STEPS_PER_CELL // 2
_MOST_SHIFT = 16  # from midway between two centres
_LONE_CELL_SHIFT = 8  # gives the diamond around a lone cell the area of that cell
_UNKNOWN_SHIFT = 127
_SPAN_SIDES = 7
HALO_CELLS = _SPAN_SIDES + 3

Spokes = tuple[float, float, float, float, float, float]  # the hub's x and y in steps, then each spoke's lean


def read_bordered(zones: Raster, window: Window, halo: int) -> Array:
    """Returns a window's codes with a halo, and `OFF_GRID` beyond the grid, so that its frame stays square."""
    codes = zones.read(window, halo)
    rows = np.arange(codes.shape[0]) + window.row_off - halo
    cols = np.arange(codes.shape[1]) + window.col_off - halo
    codes[(rows < 0) | (rows >= zones.grid.height)] = OFF_GRID
    codes[:, (cols < 0) | (cols >= zones.grid.width)] = OFF_GRID
    return codes


def smooth_codes_at(zones: Raster, rows: Array, cols: Array, is_wanted: Array | None = None) -> Array:
    """Returns the code of the smooth zone at points, and 0 off the grid.

    `rows` and `cols` count cells from the grid's north-west corner, and broadcast to the shape of a picture.
    Where `is_wanted` is false, the code may be any.
    """
    rows = rows.clip(-1, zones.grid.height + 1)
    cols = cols.clip(-1, zones.grid.width + 1)
    top = int(np.floor(rows.min()))
    left = int(np.floor(cols.min()))
    window = Window(left, top, int(np.floor(cols.max())) - left + 1, int(np.floor(rows.max())) - top + 1)
    halo = HALO_CELLS + 2
    codes = read_bordered(zones, window, halo)
    shape = np.broadcast_shapes(rows.shape, cols.shape)
    if codes.min() == codes.max() != OFF_GRID:
        return np.full(shape, codes[0, 0])
    rows = np.broadcast_to(rows - top + halo, shape)
    cols = np.broadcast_to(cols - left + halo, shape)
    found = np.ones(shape, np.uint8) if is_wanted is None else is_wanted.astype(np.uint8)
    _find_codes(found, codes, rows, cols, np.full((*codes.shape, 2), _UNKNOWN_SHIFT, np.int8))
    return found


@kernel(inline="always")
def _beside(cells: Array, row: int, col: int, down: int, right: int) -> tuple[int, int]:
    """Returns the cells to the left and to the right of the side that leaves a corner in a direction."""
    on_left = cells[row + (down - right - 1) // 2, col + (right + down - 1) // 2]
    on_right = cells[row + (down + right - 1) // 2, col + (right - down - 1) // 2]
    return on_left, on_right


@kernel(inline="always")
def _is_junction(codes: Array, row: int, col: int) -> bool:
    """Tells whether more than two edges meet at a corner, or the grid's frame turns there."""
    north_west = codes[row - 1, col - 1]
    north_east = codes[row - 1, col]
    south_west = codes[row, col - 1]
    south_east = codes[row, col]
    edges = int(north_west != north_east) + int(south_west != south_east)
    edges += int(north_west != south_west) + int(north_east != south_east)
    off_grid = int(north_west == OFF_GRID) + int(north_east == OFF_GRID)
    off_grid += int(south_west == OFF_GRID) + int(south_east == OFF_GRID)
    return edges > 2 or off_grid == 3


@kernel(inline="always")
def _onward(codes: Array, row: int, col: int, down: int, right: int) -> tuple[int, int]:
    """Returns the direction in which an edge leaves a corner that is no junction, given that in which it came."""
    on_left, on_right = _beside(codes, row, col, down, right)
    if on_left != on_right:
        return down, right
    on_left, on_right = _beside(codes, row, col, -right, down)
    if on_left != on_right:
        return -right, down
    return right, -down


@kernel(inline="always")
def _is_lone(codes: Array, row: int, col: int) -> bool:
    code = codes[row, col]
    is_lone_in_row = codes[row, col - 1] != code and codes[row, col + 1] != code
    return bool(is_lone_in_row and codes[row - 1, col] != code and codes[row + 1, col] != code)


@kernel(inline="always")
def _heading_bit(down: int, right: int) -> int:
    return int(down > 0) | int(down < 0) << 1 | int(right > 0) << 2 | int(right < 0) << 3


@kernel(_nrt=False)  # counting the references to an array would take most of the time
def _shift(codes: Array, row: int, col: int, down: int, right: int) -> int:
    """Returns how far east or south the edge crosses from the middle of the side that runs south or east of a corner.

    It fits a parabola to the middles of the sides before and after (Savitzky and Golay's filter), which takes the
    steps out of a slant and keeps the area of a bend. The fit ends at a junction, and where the edge turns back.
    """
    if codes[row, col] == OFF_GRID or codes[row - right, col - down] == OFF_GRID:
        return 0
    if _is_junction(codes, row, col) and _is_junction(codes, row + down, col + right):
        return 0
    if _is_lone(codes, row, col):
        return -_LONE_CELL_SHIFT
    if _is_lone(codes, row - right, col - down):
        return _LONE_CELL_SHIFT
    ahead_row, ahead_col, ahead_down, ahead_right = row + down, col + right, down, right
    back_row, back_col, back_down, back_right = row, col, -down, -right
    headings = _heading_bit(down, right)
    span = 0
    offsets = 0  # across the side, in half cells
    offsets_by_square = 0  # each times the square of its distance
    while span < _SPAN_SIDES:
        if _is_junction(codes, ahead_row, ahead_col) or _is_junction(codes, back_row, back_col):
            break
        ahead_down, ahead_right = _onward(codes, ahead_row, ahead_col, ahead_down, ahead_right)
        back_down, back_right = _onward(codes, back_row, back_col, back_down, back_right)
        headings |= _heading_bit(ahead_down, ahead_right) | _heading_bit(-back_down, -back_right)
        if headings & 3 == 3 or headings & 12 == 12:
            break
        span += 1
        row_offset = 2 * (ahead_row + back_row - 2 * row) + ahead_down + back_down
        col_offset = 2 * (ahead_col + back_col - 2 * col) + ahead_right + back_right
        offset = col_offset if down else row_offset
        offsets += offset
        offsets_by_square += offset * span**2
        ahead_row += ahead_down
        ahead_col += ahead_right
        back_row += back_down
        back_col += back_right
    weighted = (9 * span**2 + 9 * span - 3) * offsets - 15 * offsets_by_square
    shift = round(_HALF_CELL * weighted / ((4 * span**2 - 1) * (2 * span + 3)))
    return min(max(shift, -_MOST_SHIFT), _MOST_SHIFT)


@kernel(inline="always")
def _crossing(codes: Array, row: int, col: int, down: int, right: int) -> tuple[int, int]:
    """Returns where the edge crosses the side that leaves a corner in a direction, in steps east and south of it."""
    on_left, on_right = _beside(codes, row, col, down, right)
    shift = 0
    if on_left != on_right:
        shift = _shift(codes, row + min(down, 0), col + min(right, 0), abs(down), abs(right))
    return right * _HALF_CELL + abs(down) * shift, down * _HALF_CELL + abs(right) * shift


@kernel
def smooth_rings(codes: Array, corners: Array) -> tuple[Array, Array]:
    """Returns the vertices of the smooth rings in steps, and the ring of each, given the corners of `trace_rings`.

    `codes` needs a border of two cells.
    """
    vertices = [(0, 0, 0) for _ in range(0)]  # empty, and written so that numba can tell its type
    first = 0
    for last in range(len(corners)):
        if last + 1 < len(corners) and corners[last + 1, 2] == corners[last, 2]:
            continue
        ring = _crossings_of_ring(codes, corners[first : last + 1])
        for index, (x, y, is_junction) in enumerate(ring):
            x_before, y_before, _ = ring[index - 1]
            x_after, y_after, _ = ring[(index + 1) % len(ring)]
            if is_junction or (x - x_before) * (y_after - y) != (y - y_before) * (x_after - x):
                vertices.append((x, y, corners[last, 2]))
        first = last + 1
    table = np.array(vertices)
    return table[:, :2], table[:, 2]


@kernel
def _crossings_of_ring(codes: Array, corners: Array) -> list[tuple[int, int, bool]]:
    """Returns the x and y in steps of each crossing and each junction along a ring, and which are junctions."""
    ring = [(0, 0, False) for _ in range(0)]
    col = corners[-1, 0]
    row = corners[-1, 1]
    for index in range(len(corners)):
        right = np.sign(corners[index, 0] - col)
        down = np.sign(corners[index, 1] - row)
        while col != corners[index, 0] or row != corners[index, 1]:
            east, south = _crossing(codes, row, col, down, right)
            ring.append((col * STEPS_PER_CELL + east, row * STEPS_PER_CELL + south, False))
            row += down
            col += right
            if _is_junction(codes, row, col):
                ring.append((col * STEPS_PER_CELL, row * STEPS_PER_CELL, True))
    return ring


@kernel(_nrt=False)
def _find_codes(found: Array, codes: Array, rows: Array, cols: Array, shifts: Array) -> None:
    """Fills in the code at each point that is not 0 in `found`.

    `shifts` keeps those of the sides that run south and east of each corner. Points that follow one another mostly lie
    near the same corner, which is then looked at once.
    """
    for line in range(rows.shape[0]):
        row = col = -1
        code = 0
        is_even = True
        spokes = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
        for pixel in range(rows.shape[1]):
            if not found[line, pixel]:
                continue
            down = rows[line, pixel] - row
            right = cols[line, pixel] - col
            if not (-0.5 <= right < 0.5 and -0.5 <= down < 0.5):
                row = int(rows[line, pixel] + 0.5)
                col = int(cols[line, pixel] + 0.5)
                down = rows[line, pixel] - row
                right = cols[line, pixel] - col
                code = codes[row, col]
                is_even = code == codes[row - 1, col] == codes[row, col - 1] == codes[row - 1, col - 1]
                if not is_even:
                    spokes = _spokes(codes, shifts, row, col)
            if not is_even:
                is_north, is_west = _quarter(spokes, right * STEPS_PER_CELL, down * STEPS_PER_CELL)
                code = codes[row - int(is_north), col - int(is_west)]
            found[line, pixel] = 0 if code == OFF_GRID else code


@kernel(inline="always")
def _kept_shift(codes: Array, shifts: Array, row: int, col: int, down: int, right: int) -> int:
    """Returns `_shift`, or 0 where there is no edge. Many pixels ask for the same one."""
    if codes[row, col] == codes[row - right, col - down]:
        return 0
    if shifts[row, col, right] == _UNKNOWN_SHIFT:
        shifts[row, col, right] = _shift(codes, row, col, down, right)
    return int(shifts[row, col, right])


@kernel(inline="always")
def _spokes(codes: Array, shifts: Array, row: int, col: int) -> Spokes:
    """Returns the lines from a hub to the four crossings, which share a corner's square out among its four centres.

    The hub lies on every edge around the corner: it is the junction, or the middle of the one edge that passes.
    """
    north = _kept_shift(codes, shifts, row - 1, col, 1, 0)
    south = _kept_shift(codes, shifts, row, col, 1, 0)
    west = _kept_shift(codes, shifts, row, col - 1, 0, 1)
    east = _kept_shift(codes, shifts, row, col, 0, 1)
    hub_x = 0.0
    hub_y = 0.0
    if not _is_junction(codes, row, col):
        eastward = int(codes[row, col] != codes[row - 1, col]) - int(codes[row, col - 1] != codes[row - 1, col - 1])
        southward = int(codes[row, col] != codes[row, col - 1]) - int(codes[row - 1, col] != codes[row - 1, col - 1])
        hub_x = (north + south + eastward * _HALF_CELL) / 2
        hub_y = (west + east + southward * _HALF_CELL) / 2
    north_lean = (north - hub_x) / (-_HALF_CELL - hub_y)
    south_lean = (south - hub_x) / (_HALF_CELL - hub_y)
    west_lean = (west - hub_y) / (-_HALF_CELL - hub_x)
    east_lean = (east - hub_y) / (_HALF_CELL - hub_x)
    return hub_x, hub_y, north_lean, south_lean, west_lean, east_lean


@kernel(inline="always")
def _quarter(spokes: Spokes, x: float, y: float) -> tuple[bool, bool]:
    """Tells whether the point at so many steps east and south of a corner is north, and west, of the spokes."""
    hub_x, hub_y, north_lean, south_lean, west_lean, east_lean = spokes
    x -= hub_x
    y -= hub_y
    is_north = y < x * (west_lean if x < 0 else east_lean)
    is_west = x < y * (north_lean if y < 0 else south_lean)
    return is_north, is_west
