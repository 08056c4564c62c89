/* `neurotick inspect`: lists what is in a checkpoint, or in a file of weights. */
#include <inttypes.h>

#include "runtime/checkpoint/checkpoint.h"
#include "tools/neurotick/command.h"

/* A name comes from the file, so it must not be able to steer the terminal. */
static void print_name(const char *name) {
    int length = 0;
    for (; name[length]; ++length)
        putchar(name[length] >= ' ' && name[length] <= '~' ? name[length] : '?');
    printf("%*s ", length < 32 ? 32 - length : 0, "");
}

static void list(const char *path, const nt_snapshot *file) {
    const nt_safetensors *contents = &file->contents;
    if (file->kept)
        printf("%s is a checkpoint at tick %" PRIu64, path, file->tick);
    else
        printf("%s is a safetensors file", path);
    printf(", %s\n\n", contents->checked ? "and its checksum is right" : "with no checksum");
    for (size_t i = 0; i < contents->tensor_count; ++i) {
        char shape[200];
        print_name(contents->tensors[i].name);
        printf("%s%s%s\n", nt_stored_describe(&contents->tensors[i], &shape),
               file->kept ? ", " : "", file->kept ? nt_role_names[file->kept[i].role] : "");
    }
}

int command_inspect(const request *r) {
    nt_snapshot file = {0};
    nt_failure failure;
    bool good = nt_tensor_file_read(&file, r->model, &failure);
    if (good)
        list(r->model, &file);
    nt_pool_release(&file.pool);
    return good ? EXIT_DONE : report_failure(failure.message);
}
