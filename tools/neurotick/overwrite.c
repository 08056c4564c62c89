/* Compares files by identity, so that links and other spellings count. */
#include "tools/neurotick/overwrite.h"

#include <string.h>

#include "runtime/system/files.h"

static bool holds_tensors(const char *path) {
    char start[9] = {0};
    FILE *file = fopen(path, "rbe");
    bool read = file && fread(start, 1, sizeof start, file) == sizeof start;
    if (file)
        fclose(file);
    return read && memcmp(start + 4, "\0\0\0\0{", 5) == 0;
}

bool check_overwrite(const request *r, const char *const *written, const nt_engine *engine,
                     nt_failure *failure) {
    const char *const *const others[] = {&r->model,  &r->input, &r->output,
                                         &r->spikes, &r->save,  &r->load};
    const bool saves = written == &r->save;
    bool used = false;
    for (size_t i = 0; i < NT_COUNT(others); ++i)
        used |= others[i] != written && !(saves && others[i] == &r->load) &&
                nt_file_same(*written, *others[i]);
    for (size_t i = 0; nt_data_file_at(engine, i); ++i)
        used |= nt_file_same(*written, nt_data_file_at(engine, i)) &&
                !(saves && holds_tensors(*written));
    return !used || nt_fail(failure, NT_FAILED_ARGUMENT,
                            "%s: this run already uses that file, and %s would overwrite it",
                            *written, saves ? "saving" : "recording");
}
