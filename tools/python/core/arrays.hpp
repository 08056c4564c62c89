/* NumPy arrays, through the buffer protocol, which is the quickest way to their memory. */
#ifndef NT_TOOLS_PYTHON_CORE_ARRAYS_HPP
#define NT_TOOLS_PYTHON_CORE_ARRAYS_HPP

#include <nanobind/nanobind.h>
#include <neurotick/neurotick.h>

namespace nb = nanobind;

/* An array's memory, for as long as this lives. */
class buffer {
  public:
    /* Anything else than contiguous values of `type` is first converted to that. */
    buffer(nb::handle array, nt_type type);
    buffer(const buffer &) = delete;
    buffer &operator=(const buffer &) = delete;
    ~buffer();

    void *data() const {
        return view.buf;
    }
    size_t bytes() const {
        return size_t(view.len);
    }
    size_t count() const {
        return size_t(view.len / view.itemsize);
    }
    size_t rank() const {
        return size_t(view.ndim);
    }
    size_t extent(size_t axis) const {
        return size_t(view.shape[axis]);
    }

  private:
    Py_buffer view{};
};

/* Whether the values are just numbers, with no names or mask that a buffer would drop. */
bool is_plain(nb::handle values);

/* An array whose values are yet to be written. */
nb::object empty_array(nb::handle shape, nt_type type);

nb::object array_of(nb::handle shape, nt_type type, const void *values);

/* Call it once, before the rest. */
void import_numpy();

#endif
