/* An nt_engine as Python holds it. Ports are found anew at each call, so that an edit can change
 * them. */
#ifndef NT_TOOLS_PYTHON_CORE_ENGINE_HPP
#define NT_TOOLS_PYTHON_CORE_ENGINE_HPP

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "tools/python/core/arrays.hpp"
#include "tools/python/core/forks.hpp"

using maybe_text = std::optional<std::string>;

inline const char *c_text(const maybe_text &text) {
    return text ? text->c_str() : nullptr;
}

/* The exception of neurotick.errors that stands for the status. */
nb::object make_error(nt_status status, const char *message);
[[noreturn]] void raise_error(nt_status status, const char *message);

class engine {
  public:
    explicit engine(nt_engine *opened) : own(opened) {}

    /* It raises if the engine is closed, another process's, or in another thread's call. */
    nt_engine *get() const;
    void close();
    void check(nt_status status) const;

    /* Makes a slow call while other Python threads go on. */
    template <class Call>
    nt_status without_gil(Call call) {
        nt_engine *raw = get();
        nt_status status = NT_OK;
        busy = true;
        {
            const nb::gil_scoped_release released;
            status = call(raw);
        }
        busy = false;
        return status;
    }

    /* With NULL, the first one that no plugin feeds. */
    nt_port find_input(const char *name) const;

    /* Ends `run` at the next tick. */
    std::atomic<bool> stopping{false};

  private:
    process_local<nt_engine, nt_close> own;
    bool busy = false;
};

/* Gives `inputs` as plain arrays, for one tick or with a row for each. neurotick.arrays does the
 * work for those that are not plain yet. */
nb::object arrange_inputs(const engine &e, nb::handle inputs, bool is_tick);

/* Calls `visit(port, values)` for the first input, or for each item of a dict. */
template <class Visit>
void for_each_input(const engine &e, nb::handle inputs, Visit visit) {
    if (nb::isinstance<nb::dict>(inputs)) {
        for (auto [name, values] : nb::borrow<nb::dict>(inputs))
            visit(e.find_input(nb::str(name).c_str()), values);
    } else if (!inputs.is_none()) {
        visit(e.find_input(nullptr), inputs);
    }
}

void bind_stepping(nb::class_<engine> &type);
void bind_run(nb::class_<engine> &type);
void bind_networks(nb::class_<engine> &type);
void bind_subscriber(nb::module_ &module);

#endif
