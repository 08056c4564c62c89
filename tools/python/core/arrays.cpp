/* Makes and opens NumPy arrays. */
#include "tools/python/core/arrays.hpp"

#include <cstring>

namespace {

/* In the order of nt_type. These are NumPy's codes, and the buffer protocol's. */
const char *const formats[] = {"f", "d", "I", "l"};

/* They last as long as the interpreter. */
nb::handle make_empty, make_contiguous, dtypes[4];

} // namespace

void import_numpy() {
    const nb::module_ numpy = nb::module_::import_("numpy");
    make_empty = nb::object(numpy.attr("empty")).release();
    make_contiguous = nb::object(numpy.attr("ascontiguousarray")).release();
    for (size_t type = 0; type < 4; ++type)
        dtypes[type] = numpy.attr("dtype")(formats[type]).release();
}

buffer::buffer(nb::handle array, nt_type type) {
    const int flags = PyBUF_C_CONTIGUOUS | PyBUF_FORMAT;
    if (PyObject_CheckBuffer(array.ptr()) && PyObject_GetBuffer(array.ptr(), &view, flags) == 0) {
        if (std::strcmp(view.format, formats[type]) == 0)
            return;
        PyBuffer_Release(&view);
    }
    PyErr_Clear();
    if (PyObject_GetBuffer(make_contiguous(array, dtypes[type]).ptr(), &view, flags) != 0)
        throw nb::python_error();
}

buffer::~buffer() {
    PyBuffer_Release(&view);
}

nb::object empty_array(nb::handle shape, nt_type type) {
    return make_empty(shape, dtypes[type]);
}

nb::object array_of(nb::handle shape, nt_type type, const void *values) {
    nb::object array = empty_array(shape, type);
    const buffer memory(array, type);
    if (memory.bytes())
        std::memcpy(memory.data(), values, memory.bytes());
    return array;
}
