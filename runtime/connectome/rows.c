/* Takes ids, weights and edges from a table's rows into a draft. */
#include "runtime/connectome/rows.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "runtime/formats/number.h"
#include "runtime/system/machine_memory.h"

#define DIGITS "0123456789"
#define EXACT_DIGITS 16 /* pandas writes a float with more in the exponent form */
#define CHECKED_EVERY 65536

/* About the most that loading takes at one time. */
#define BYTES_PER_NEURON 128.0
#define BYTES_PER_EDGE 32.0

/* Such as 7.20576E+17. */
static bool has_exponent(const char *id) {
    if (*id < '0' || *id > '9')
        return false;
    const char *c = id + 1;
    if (*c == '.' || *c == ',')
        c += 1 + strspn(c + 1, DIGITS);
    return (*c == 'E' || *c == 'e') && c[1] == '+' && c[2] && !c[2 + strspn(c + 2, DIGITS)];
}

/* Writes out a whole number that kept all its digits in the exponent form: numpy's
 * 1.010000e+02, or R's 1e+05 for one that is round. False if it may have lost some. */
static bool write_out(nt_field *id, char (*digits)[EXACT_DIGITS + 1]) {
    double value = 0;
    if (!nt_parse_number(id->text, &value) || value >= 1e15 || value != floor(value))
        return false;
    const size_t length = (size_t)snprintf(*digits, sizeof *digits, "%.0f", value);
    const size_t mantissa = strcspn(id->text, "eE");
    const bool is_round = mantissa <= strlen("1.23") && id->text[mantissa] == 'e';
    if (mantissa <= length && !is_round)
        return false;
    *id = (nt_field){*digits, length};
    return true;
}

bool nt_id_batch_add(nt_id_batch *batch, const nt_draft *draft, nt_field id, nt_place place,
                     const char *column) {
    nt_failure *failure = draft->loader->failure;
    if (!id.length)
        return nt_fail_at(failure, NT_FAILED_DATA, &place, "the id in column '%s' is empty",
                          column);
    char digits[EXACT_DIGITS + 1];
    const bool rounded = has_exponent(id.text) && !write_out(&id, &digits);
    const size_t length =
        draft->config->exact_ids.integer ? id.length : nt_id_length(id.text, id.length);
    if (rounded || (length != id.length && length > EXACT_DIGITS))
        return nt_fail_at(failure, NT_FAILED_DATA, &place,
                          "id '%.80s' has lost its digits, as happens in a spreadsheet or a column "
                          "of floats; use the original file, or import ids as text",
                          id.text);
    if (batch->length + length > batch->capacity &&
        !nt_reserve(&batch->text, &batch->capacity, batch->length + length, 1))
        return nt_fail_memory(failure);
    memcpy(batch->text + batch->length, id.text, length);
    batch->length += length;
    batch->places[batch->count] = place;
    batch->names[batch->count++].length = length;
    return true;
}

/* So that a file which is too large ends in an error. */
static bool check_memory(const nt_draft *draft, const nt_place *place) {
    return nt_check_memory(BYTES_PER_NEURON * draft->ids.count +
                               BYTES_PER_EDGE * (double)draft->edge_count,
                           NT_FAILED_DATA, &(nt_place){place->file, place->line, 0},
                           "the network up to here", draft->loader->failure);
}

bool nt_id_batch_flush(nt_id_batch *batch, nt_draft *draft) {
    const size_t count = batch->count;
    const uint32_t known = draft->ids.count;
    for (size_t i = 0, at = 0; i < count; at += batch->names[i++].length)
        batch->names[i].text = batch->text + at;
    batch->count = batch->length = 0;
    if (!nt_names_add_many(&draft->ids, batch->names, count, batch->numbers))
        return nt_fail_memory(draft->loader->failure);
    if (draft->ids.count > NT_MAX_NEURONS)
        return nt_fail_at(draft->loader->failure, NT_FAILED_DATA, batch->places,
                          "a network can have at most 2^28 neurons");
    return draft->ids.count / CHECKED_EVERY == known / CHECKED_EVERY ||
           check_memory(draft, batch->places);
}

bool nt_id_batch_flush_ends(nt_id_batch *batch, nt_draft *draft) {
    const size_t count = batch->count;
    uint32_t next = draft->ids.count;
    if (!nt_id_batch_flush(batch, draft))
        return false;
    if (!draft->listed_count)
        return true;
    if (!nt_reserve(&draft->unlisted_places, &draft->unlisted_capacity,
                    draft->ids.count - draft->listed_count, sizeof *draft->unlisted_places))
        return nt_fail_memory(draft->loader->failure);
    for (size_t i = 0; i < count && next < draft->ids.count; ++i) {
        if (batch->numbers[i] == next)
            draft->unlisted_places[next++ - draft->listed_count] = batch->places[i];
    }
    return true;
}

bool nt_draft_add_edge(nt_draft *draft, const nt_csv *csv, nt_draft_edge edge,
                       uint32_t transmitter) {
    nt_failure *failure = draft->loader->failure;
    const size_t count = draft->edge_count;
    if ((double)count >= NT_MAX_EDGES)
        return nt_fail_field(failure, csv, 0, "a network can have at most 4,000,000,000 edges");
    if (count == draft->edge_capacity &&
        !nt_reserve(&draft->edges, &draft->edge_capacity, count + 1, sizeof edge))
        return nt_fail_memory(failure);
    if (count == draft->edge_transmitter_capacity &&
        !nt_reserve(&draft->edge_transmitters, &draft->edge_transmitter_capacity, count + 1,
                    sizeof transmitter))
        return nt_fail_memory(failure);
    draft->edges[count] = edge;
    draft->edge_transmitters[count] = transmitter;
    return ++draft->edge_count % CHECKED_EVERY ||
           check_memory(draft, &(nt_place){csv->path, csv->line, 0});
}

bool nt_read_weight(nt_table *table, size_t column, double *weight) {
    nt_csv *csv = &table->csv;
    if (!nt_csv_number(csv, column, weight, table->failure))
        return false;
    return fabs(*weight) <= FLT_MAX ||
           nt_fail_field(table->failure, csv, column,
                         "the weight '%.80s' in column '%s' is not a finite number",
                         csv->fields[column].text, csv->header[column]);
}
