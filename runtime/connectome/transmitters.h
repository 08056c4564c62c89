/* The spellings of transmitters that a network's files use, and what each means for a sign. */
#ifndef NT_RUNTIME_CONNECTOME_TRANSMITTERS_H
#define NT_RUNTIME_CONNECTOME_TRANSMITTERS_H

#include "graphs/model/keys.h"
#include "graphs/model/names.h"

/* The number that an empty cell gets. */
#define NT_NO_TRANSMITTER 0

/* What a cell says of a sign, from the least to the most. */
typedef enum nt_evidence {
    NT_EVIDENCE_BLANK,
    NT_EVIDENCE_UNCLEAR,    /* it says that none was found */
    NT_EVIDENCE_UNFAMILIAR, /* it names none that is known or listed */
    NT_EVIDENCE_CLEAR,
} nt_evidence;

/* One transmitter, or several that are released together. */
typedef struct nt_transmitter {
    uint32_t first_spelling;
    nt_evidence evidence;
    bool inhibits;
    bool mixed; /* its parts differ in sign, and the first decides */
} nt_transmitter;

typedef struct nt_transmitters {
    nt_names listed; /* the usual names of those that inhibit */
    nt_names seen;   /* and of the parts of all spellings */
    nt_names spellings;
    uint32_t *of_spelling;
    size_t spelling_capacity;
    nt_names names; /* in the usual words, such as "GABA+dopamine"; numbered as `items` */
    nt_transmitter *items;
    size_t capacity;
} nt_transmitters;

/* False when out of memory. It needs nt_transmitters_release either way. */
bool nt_transmitters_start(nt_transmitters *all, const nt_value *inhibitory);
void nt_transmitters_release(nt_transmitters *all);

/* The number of the transmitter that a cell spells, or NT_NO_NAME when out of memory. */
uint32_t nt_transmitters_read(nt_transmitters *all, const char *text, size_t length);

/* Whether some cell that was read has this, under any spelling. */
bool nt_transmitters_have_seen(const nt_transmitters *all, const char *text);

/* The usual name of a known transmitter, from any of its spellings; or NULL. */
const char *nt_transmitter_name(const char *text);

/* Whether the text alone shows that its column holds transmitters or signs. */
bool nt_is_fast_transmitter(const char *text);

#endif
