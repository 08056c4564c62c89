/* What a child of `fork` inherits and cannot use. It has its parent's memory and sockets, but none
 * of the threads that serve them. */
#ifndef NT_TOOLS_PYTHON_CORE_FORKS_HPP
#define NT_TOOLS_PYTHON_CORE_FORKS_HPP

/* Call it once, before the rest. */
void watch_forks();

/* How many forks lie between this process and the one that loaded the module. */
unsigned fork_depth();

/* What to add to the library's message, if its latest failure came from a fork. Otherwise "". */
const char *take_fork_advice();

/* Owns a handle of the library. A child never closes one, since that would wait for threads that
 * it lacks, and remove its parent's sockets. */
template <class Handle, void (*CLOSE)(Handle *)>
class process_local {
  public:
    explicit process_local(Handle *opened) : handle(opened) {}
    process_local(const process_local &) = delete;
    process_local &operator=(const process_local &) = delete;
    ~process_local() {
        close();
    }

    /* NULL once it is closed. */
    Handle *get() const {
        return handle;
    }
    bool inherited() const {
        return depth != fork_depth();
    }
    void close() {
        if (!inherited())
            CLOSE(handle);
        handle = nullptr;
    }

  private:
    Handle *handle;
    unsigned depth = fork_depth();
};

#endif
