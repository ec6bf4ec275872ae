# Reading the rows of an array as float64, whatever its type and its strides.

from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from fastlinkage._kernels.simd cimport Index


cdef struct DenseRows:
    const char* first
    Index dimension
    Index row_stride  # in bytes
    Index column_stride  # in cells
    char kind  # NumPy's: f, i or u
    char itemsize


cdef struct Affine:
    # Turns x into (x * prescale - shift) * postscale.
    double prescale, shift, postscale


cdef struct Half:
    uint16_t bits


ctypedef fused Cell:
    Half
    float
    double
    int8_t
    int16_t
    int32_t
    int64_t
    uint8_t
    uint16_t
    uint32_t
    uint64_t


cdef inline DenseRows dense_rows(array) except *:
    """A view of an aligned 2-D array in native byte order. The caller keeps the array alive."""
    cdef Py_buffer view
    cdef char kind = ord(array.dtype.kind)
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
    cdef DenseRows rows = DenseRows(<const char*>view.buf, view.shape[1], view.strides[0],
                                    view.strides[1] // view.itemsize, kind, view.itemsize)
    PyBuffer_Release(&view)
    return rows


cdef inline void read_row(const DenseRows* rows, Index row, Affine change, double* out,
                          Index stride) noexcept nogil:
    cdef const char* cells = rows.first + row * rows.row_stride
    if rows.kind == b"f":
        if rows.itemsize == 8:
            read_cells(<const double*>cells, rows, change, out, stride)
        elif rows.itemsize == 4:
            read_cells(<const float*>cells, rows, change, out, stride)
        else:
            read_cells(<const Half*>cells, rows, change, out, stride)
    elif rows.kind == b"i":
        if rows.itemsize == 8:
            read_cells(<const int64_t*>cells, rows, change, out, stride)
        elif rows.itemsize == 4:
            read_cells(<const int32_t*>cells, rows, change, out, stride)
        elif rows.itemsize == 2:
            read_cells(<const int16_t*>cells, rows, change, out, stride)
        else:
            read_cells(<const int8_t*>cells, rows, change, out, stride)
    elif rows.itemsize == 8:
        read_cells(<const uint64_t*>cells, rows, change, out, stride)
    elif rows.itemsize == 4:
        read_cells(<const uint32_t*>cells, rows, change, out, stride)
    elif rows.itemsize == 2:
        read_cells(<const uint16_t*>cells, rows, change, out, stride)
    else:
        read_cells(<const uint8_t*>cells, rows, change, out, stride)


cdef inline void read_cells(const Cell* cells, const DenseRows* rows, Affine change, double* out,
                            Index stride) noexcept nogil:
    cdef Index k, step = rows.column_stride
    cdef double value
    for k in range(rows.dimension):
        if Cell is Half:
            value = widened(cells[k * step].bits)
        else:
            value = cells[k * step]
        out[k * stride] = (value * change.prescale - change.shift) * change.postscale


cdef inline float widened(uint32_t half) noexcept nogil:
    """The value of a finite float16, without a branch, so that loops of it vectorise."""
    cdef uint32_t is_subnormal = (half & 0x7C00U) == 0, sign = (half & 0x8000U) << 16
    # A subnormal is read with the least normal exponent, and then loses the leading one.
    cdef uint32_t bits = sign | (((half & 0x7FFFU) << 13) + ((127U - 15U + is_subnormal) << 23))
    cdef uint32_t excess_bits = (sign | ((127U - 14U) << 23)) & -is_subnormal
    cdef float value, excess
    memcpy(&value, &bits, sizeof(float))
    memcpy(&excess, &excess_bits, sizeof(float))
    return value - excess
