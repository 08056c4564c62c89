/* Compares files by identity, so that links and other spellings count. */
#include "tools/neurotick/overwrite.h"

#include "runtime/formats/safetensors.h"
#include "runtime/system/files.h"

bool check_overwrite(const request *r, const char *const *written, const nt_engine *engine,
                     nt_failure *failure) {
    const char *const *const others[] = {
        &r->model,    &r->ticking.input, &r->run.output, &r->run.spikes,       &r->run.rates,
        &r->run.save, &r->run.report,    &r->run.load,   &r->exporting.output, &r->exporting.load};
    const bool saves = written == &r->run.save;
    bool used = false;
    for (size_t i = 0; i < NT_COUNT(others); ++i)
        used |= others[i] != written && !(saves && others[i] == &r->run.load) &&
                nt_file_same(*written, *others[i]);
    for (size_t i = 0; nt_data_file_at(engine, i); ++i)
        used |= nt_file_same(*written, nt_data_file_at(engine, i)) &&
                !(saves && nt_safetensors_may_replace(*written, &(nt_failure){0}));
    return !used || nt_fail(failure, NT_FAILED_ARGUMENT,
                            "%s: this run already uses that file, and %s would overwrite it",
                            *written, saves ? "saving" : "writing");
}
