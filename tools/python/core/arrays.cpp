/* Makes and opens NumPy arrays. */
#include "tools/python/core/arrays.hpp"

#include <algorithm>
#include <cstring>

namespace {

/* In the order of nt_type. These are NumPy's codes, and the buffer protocol's. */
const char *const formats[] = {"f", "d", "I", "l"};

/* They last as long as the interpreter. */
nb::handle make_empty, make_contiguous, dtypes[4], array_type, dtype_name;

} // namespace

void import_numpy() {
    const nb::module_ numpy = nb::module_::import_("numpy");
    make_empty = nb::object(numpy.attr("empty")).release();
    make_contiguous = nb::object(numpy.attr("ascontiguousarray")).release();
    array_type = nb::object(numpy.attr("ndarray")).release();
    dtype_name = PyUnicode_InternFromString("dtype");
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

bool is_plain(nb::handle values) {
    if (values.type().is(array_type)) {
        const nb::object dtype = nb::getattr(values, dtype_name);
        return dtype.is(dtypes[NT_F32]) ||
               std::strpbrk(nb::str(dtype.attr("kind")).c_str(), "fiub");
    }
    const auto is_number = [](nb::handle value) {
        return PyFloat_Check(value.ptr()) || PyLong_Check(value.ptr());
    };
    if (!PyList_CheckExact(values.ptr()) && !PyTuple_CheckExact(values.ptr()))
        return is_number(values);
    PyObject **items = PySequence_Fast_ITEMS(values.ptr());
    return std::all_of(items, items + PySequence_Fast_GET_SIZE(values.ptr()), is_number);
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
