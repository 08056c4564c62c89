/* A draft is a memory stream. */
#include "tools/neurotick/stream/draft.h"

#include <stdlib.h>

bool draft_begin(draft *d) {
    if (!d->file)
        d->file = open_memstream(&d->text, &d->bytes);
    return d->file && fseek(d->file, 0, SEEK_SET) == 0;
}

bool draft_end(draft *d) {
    return fflush(d->file) == 0 && !ferror(d->file);
}

void draft_release(draft *d) {
    if (d->file)
        fclose(d->file);
    free(d->text);
}
