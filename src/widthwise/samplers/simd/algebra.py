"""Linear algebra on lanes. A symmetric matrix is packed: its lower triangle, row by row."""

import numpy as np

from widthwise.compiling import inline, inner
from widthwise.samplers.simd.functions import log
from widthwise.samplers.simd.lanes import FEW_REGISTERS, Lanes, Pointer, shift, splat, where


@inline
def packed(row: int, column: int) -> int:
    return row * (row + 1) // 2 + column if row >= column else column * (column + 1) // 2 + row


@inline
def copy(source: Pointer, target: Pointer, size: int) -> None:
    for i in range(size):
        target[i] = source[i]


@inline
def copy_where(mask: Lanes, source: Pointer, target: Pointer, size: int) -> None:
    for i in range(size):
        # Adding zero keeps the compiler from making this a masked store, which is slow on AMD processors.
        target[i] = where(mask, source[i], target[i] + 0.0)


@inline
def dot(a: Pointer, b: Pointer, size: int) -> Lanes:
    even, odd = splat(0.0), splat(0.0)  # two sums, so that neither waits for the last addition
    for i in range(size // 2):
        even += a[2 * i] * b[2 * i]
        odd += a[2 * i + 1] * b[2 * i + 1]
    if size % 2:
        even += a[size - 1] * b[size - 1]
    return even + odd


@inline
def two_dots(first: Pointer, second: Pointer, vector: Pointer, size: int) -> tuple[Lanes, Lanes]:
    a = b = splat(0.0)
    for i in range(size):
        a, b = a + first[i] * vector[i], b + second[i] * vector[i]
    return a, b


@inline
def add_multiple(target: Pointer, factor: Lanes, source: Pointer, size: int) -> None:
    for i in range(size):
        target[i] += factor * source[i]


@inner
def row_dots(rows: Pointer, count: int, vector: Pointer, size: int, out: Pointer) -> None:
    """Takes four rows at a time, since loading the vector is half the work."""
    for block in range(count // 4):
        p = shift(rows, 4 * block * size)
        q, r, s = shift(p, size), shift(p, 2 * size), shift(p, 3 * size)
        a = b = c = d = splat(0.0)
        for i in range(size):
            value = vector[i]
            a, b, c, d = a + p[i] * value, b + q[i] * value, c + r[i] * value, d + s[i] * value
        out[4 * block], out[4 * block + 1], out[4 * block + 2], out[4 * block + 3] = a, b, c, d
    if count % 4 >= 2:
        row = count - count % 4
        out[row], out[row + 1] = two_dots(
            shift(rows, row * size), shift(rows, (row + 1) * size), vector, size
        )
    if count % 2:
        out[count - 1] = dot(shift(rows, (count - 1) * size), vector, size)


@inner
def matrix_times(matrix: np.ndarray, vector: Pointer, out: Pointer) -> None:
    """All lanes share the matrix. Four rows are summed at once, so that no sum waits for the last."""
    rows, columns = matrix.shape
    for start in range(0, rows, 4):
        i0, i1, i2, i3 = start, min(start + 1, rows - 1), min(start + 2, rows - 1), min(start + 3, rows - 1)
        a = b = c = d = splat(0.0)
        for k in range(columns):
            value = vector[k]
            a += value * matrix[i0, k]
            b += value * matrix[i1, k]
            c += value * matrix[i2, k]
            d += value * matrix[i3, k]
        out[i0], out[i1], out[i2], out[i3] = a, b, c, d


@inline
def _four_rows(matrix: Pointer, i: int) -> tuple[Pointer, Pointer, Pointer, Pointer]:
    """A packed matrix is read four rows at a time, after the few short rows that are left over."""
    first = shift(matrix, i * (i + 1) // 2)
    return first, shift(first, i + 1), shift(first, 2 * i + 3), shift(first, 3 * i + 6)


@inner
def quadratic(matrix: Pointer, vector: Pointer, size: int) -> Lanes:
    """Returns v' M v."""
    diagonal, below, row = splat(0.0), splat(0.0), matrix
    for i in range(size % 4):
        diagonal += row[i] * vector[i] * vector[i]
        for j in range(i):
            below += row[j] * vector[j] * vector[i]
        row = shift(row, i + 1)
    for block in range(size // 4):
        i = size % 4 + 4 * block
        p, q, r, s = _four_rows(matrix, i)
        t, u, v, w = vector[i], vector[i + 1], vector[i + 2], vector[i + 3]
        diagonal += p[i] * t * t + q[i + 1] * u * u + r[i + 2] * v * v + s[i + 3] * w * w
        a, b, c, d = splat(0.0), q[i] * t, r[i] * t + r[i + 1] * u, s[i] * t + s[i + 1] * u + s[i + 2] * v
        for j in range(i):
            value = vector[j]
            a, b, c, d = a + p[j] * value, b + q[j] * value, c + r[j] * value, d + s[j] * value
        below += a * t + b * u + c * v + d * w
    return diagonal + 2.0 * below


@inline
def _add_two_rows(p: Pointer, q: Pointer, vector: Pointer, row: int, columns: int, out: Pointer) -> None:
    """Adds to M v the terms of the first entries of `row` and the next, and of their mirror images."""
    a, b, t, u = out[row], out[row + 1], vector[row], vector[row + 1]
    for j in range(columns):
        a, b, out[j] = a + p[j] * vector[j], b + q[j] * vector[j], out[j] + p[j] * t + q[j] * u
    out[row], out[row + 1] = a, b


@inner
def multiply(matrix: Pointer, vector: Pointer, size: int, out: Pointer) -> None:
    row = matrix
    for i in range(size % 4):
        total = row[i] * vector[i]
        for j in range(i):
            total += row[j] * vector[j]
            out[j] += row[j] * vector[i]
        out[i], row = total, shift(row, i + 1)
    for block in range(size // 4):
        i = size % 4 + 4 * block
        p, q, r, s = _four_rows(matrix, i)
        t, u, v, w = vector[i], vector[i + 1], vector[i + 2], vector[i + 3]
        a = p[i] * t + q[i] * u + r[i] * v + s[i] * w
        b = q[i] * t + q[i + 1] * u + r[i + 1] * v + s[i + 1] * w
        c = r[i] * t + r[i + 1] * u + r[i + 2] * v + s[i + 2] * w
        d = s[i] * t + s[i + 1] * u + s[i + 2] * v + s[i + 3] * w
        if FEW_REGISTERS:  # the same sums in the same order
            out[i], out[i + 1], out[i + 2], out[i + 3] = a, b, c, d
            _add_two_rows(p, q, vector, i, i, out)
            _add_two_rows(r, s, vector, i + 2, i, out)
            continue
        for j in range(i):
            value = vector[j]
            a, b, c, d = a + p[j] * value, b + q[j] * value, c + r[j] * value, d + s[j] * value
            out[j] = out[j] + p[j] * t + q[j] * u + r[j] * v + s[j] * w
        out[i], out[i + 1], out[i + 2], out[i + 3] = a, b, c, d


@inner
def add_outer(matrix: Pointer, factor: Lanes, vector: Pointer, size: int) -> None:
    """M += factor v v'."""
    row = matrix
    for i in range(size):
        add_multiple(row, factor * vector[i], vector, i + 1)
        row = shift(row, i + 1)


@inner
def add_two_outers(matrix: Pointer, f: Lanes, u: Pointer, g: Lanes, v: Pointer, size: int) -> None:
    """M += f u u' + g v v', in one pass, since storing the matrix takes longer than the arithmetic."""
    if size % 2:
        matrix[0] = matrix[0] + f * u[0] * u[0] + g * v[0] * v[0]
    for pair in range(size // 2):
        i = size % 2 + 2 * pair
        row, below, _, _ = _four_rows(matrix, i)
        a, b, c, d = f * u[i], g * v[i], f * u[i + 1], g * v[i + 1]
        for j in range(i + 1):
            row[j], below[j] = row[j] + a * u[j] + b * v[j], below[j] + c * u[j] + d * v[j]
        below[i + 1] = below[i + 1] + c * u[i + 1] + d * v[i + 1]


@inner
def sum_of_outers(vectors: Pointer, count: int, size: int, out: Pointer) -> None:
    """Computes the sum of v v' over `count` vectors that lie one after another."""
    for k in range(packed(size, 0)):
        out[k] = splat(0.0)
    for block in range(count // 4):
        p, row = shift(vectors, 4 * block * size), out
        q, r, s = shift(p, size), shift(p, 2 * size), shift(p, 3 * size)
        for i in range(size):
            a, b, c, d = p[i], q[i], r[i], s[i]
            for j in range(i + 1):
                row[j] = row[j] + a * p[j] + b * q[j] + c * r[j] + d * s[j]
            row = shift(row, i + 1)
    for k in range(count - count % 4, count):
        add_outer(out, splat(1.0), shift(vectors, k * size), size)


@inline
def gain(spread: Lanes, fit: Lanes) -> Lanes:
    """Returns what adding p p' to C adds to the log density of N(y; 0, C), from 1 + p'C^-1 p and p'C^-1 y."""
    return 0.5 * (fit * fit / spread - log(spread))


@inline
def _with_ridge(gram: Pointer, ridge: float, size: int, out: Pointer) -> None:
    copy(gram, out, packed(size, 0))
    for i in range(size):
        out[packed(i, i)] += ridge


@inner
def invert(gram: Pointer, ridge: float, size: int, out: Pointer, spare: Pointer) -> None:
    """Computes (gram + ridge I)^-1, growing it by one row and column at a time."""
    _with_ridge(gram, ridge, size, out)
    for i in range(size):
        row = shift(out, packed(i, 0))
        multiply(out, row, i, spare)
        pivot = 1.0 / (row[i] - dot(row, spare, i))
        add_outer(out, pivot, spare, i)
        for j in range(i):
            row[j] = 0.0 - pivot * spare[j]
        row[i] = pivot


@inner
def eliminate(
    gram: Pointer, ridge: float, vector: Pointer, size: int, matrix: Pointer, spare: Pointer
) -> tuple[Lanes, Lanes]:
    """Returns log |G| and v' G^-1 v for G = gram + ridge I, by elimination in the last two arrays."""
    _with_ridge(gram, ridge, size, matrix)
    copy(vector, spare, size)
    log_determinant, form = splat(0.0), splat(0.0)
    for i in range(size - 1, -1, -1):
        row = shift(matrix, packed(i, 0))
        inverse = 1.0 / row[i]
        log_determinant += log(row[i])
        form += spare[i] * spare[i] * inverse
        add_multiple(spare, 0.0 - spare[i] * inverse, row, i)
        add_outer(matrix, 0.0 - inverse, row, i)
    return log_determinant, form
