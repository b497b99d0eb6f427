# The C types that need no array. A module that names only these compiles in half the time.
from libc.string cimport memchr, memcpy

ctypedef unsigned int u32
ctypedef unsigned long long u64
ctypedef Py_ssize_t index
ctypedef const unsigned char *Bytes

cdef inline index find_byte(Bytes data, int byte, index at, index end) noexcept:
    cdef Bytes found = <Bytes>memchr(data + at, byte, end - at) if at < end else NULL
    return found - data if found else end
