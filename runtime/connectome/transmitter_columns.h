/* The columns of a table that give transmitters, and the best of them in each row. */
#ifndef NT_RUNTIME_CONNECTOME_TRANSMITTER_COLUMNS_H
#define NT_RUNTIME_CONNECTOME_TRANSMITTER_COLUMNS_H

#include "runtime/connectome/columns.h"
#include "runtime/connectome/draft.h"

#define NT_MAX_TRANSMITTER_COLUMNS 32

typedef struct nt_transmitter_columns {
    size_t count;
    struct {
        size_t position;
        uint32_t rank; /* the lowest is trusted most */
        bool holds_signs;
    } items[NT_MAX_TRANSMITTER_COLUMNS];
} nt_transmitter_columns;

/* Finds those that the model names, or else those with a usual name, and marks them as used. */
bool nt_transmitter_columns_take(nt_transmitter_columns *columns, nt_draft *draft, nt_table *table);

/* The current row's first clear transmitter, or else the most that it says. */
bool nt_transmitter_columns_read(const nt_transmitter_columns *columns, nt_draft *draft,
                                 const nt_csv *csv, uint32_t *transmitter, uint32_t *rank);

/* Once a table is read: notes a column that looks like transmitters and was not used. */
void nt_transmitter_columns_advise(nt_draft *draft, const nt_table *table);

#endif
