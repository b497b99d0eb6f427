# The C types behind the kernels' annotations. stubs/cython/cimports/native.pyi names them for mypy.
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.math cimport exp, log, logf, sqrt, sqrtf
from libc.string cimport memcpy, memset
from scalars cimport Bytes, index, u32, u64

cdef extern from *:
    void __builtin_prefetch(const void *address) noexcept

ctypedef float f32

ctypedef const unsigned char[:, ::1] ByteRows
ctypedef unsigned char[::1] OutBytes
ctypedef unsigned int *U32s
ctypedef unsigned short *U16s
ctypedef float *F32s
ctypedef const float *ConstF32s
ctypedef const unsigned int[::1] Keys
ctypedef const unsigned short[:, ::1] Pairs
ctypedef unsigned short[:, ::1] OutPairs
ctypedef const float[::1] Floats
ctypedef float[::1] OutFloats
ctypedef const float[:, ::1] Rows
ctypedef float[:, ::1] OutRows

cdef enum:
    FOLDS = 7
    SIGNATURE_BYTES = 32
    OPENING_BYTES = 12
    MAX_FEATURES = 32768
    MAX_CLUES = 150

ctypedef float Errors[FOLDS + 1]
ctypedef unsigned short Places[MAX_FEATURES]
ctypedef unsigned int Lowest[SIGNATURE_BYTES]
ctypedef unsigned char GramBits[0x2000]
ctypedef double Totals[65]
ctypedef float PerFeature[MAX_FEATURES]

cdef inline U32s as_u32(bytes packed) noexcept:
    return <U32s><char *>packed

cdef inline U16s as_u16(bytes packed) noexcept:
    return <U16s><char *>packed

cdef inline F32s as_f32(bytearray packed) noexcept:
    return <F32s><char *>packed

cdef inline bytes unset_bytes(index size):
    return PyBytes_FromStringAndSize(NULL, size)

# Asked for beforehand, the rows of these features come from memory side by side. A row has so many bits.
cdef inline void prefetch(const void *table, index bits, u32 mask, U32s hashes, index start, index end) noexcept:
    cdef index at
    for at in range(start, end):
        __builtin_prefetch(<const char *>table + ((hashes[at] >> 1 & mask) * bits >> 3))
