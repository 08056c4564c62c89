/* Splits a cell into transmitters, and finds each in a table of spellings. */
#include "runtime/connectome/transmitters.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/support/memory.h"
#include "kernels/support/text.h"
#include "runtime/connectome/words.h"

#define LONGEST_NAME 256
#define MAX_PARTS 16
#define SEPARATORS ",;|/+&_"
#define PADDING " []'\"" /* as around the items of a list that Python wrote */

typedef struct known_transmitter {
    const char *name;
    bool fast; /* it excites unless it is listed, and so can clash with one that is */
    const char *spellings[5];
} known_transmitter;

static const known_transmitter known[] = {
    {"acetylcholine", true, {"ACH", "cholinergic"}},
    {"GABA", true, {"GABAergic", "gamma-aminobutyric acid"}},
    {"glutamate", true, {"GLUT", "GLU", "glutamatergic"}},
    {"histamine", true, {"HIST", "HIS", "HA", "histaminergic"}},
    {"glycine", true, {"GLY", "glycinergic"}},
    {"excitatory", true, {"exc"}},
    {"inhibitory", true, {"inh"}},
    {"dopamine", false, {"DA", "DOP", "dopaminergic"}},
    {"serotonin", false, {"SER", "5-HT", "serotonergic"}},
    {"octopamine", false, {"OCT", "OA", "octapamine", "octopaminergic"}},
    {"tyramine", false, {"TYR", "TA", "tyraminergic"}},
    {"nitric oxide", false, {0}},
    {"FMRFamide", false, {"FRMFemide"}},
};

/* Punctuation does not count, so the first also stands for "-" and "?". */
static const char *const unclear[] = {"",    "unclear", "unknown", "unk",       "none", "null",
                                      "nan", "NA",      "neither", "uncertain", NULL};

static const known_transmitter *find_known(const char *text) {
    for (const known_transmitter *k = known; k < known + NT_COUNT(known); ++k) {
        if (nt_same_words(k->name, text) || nt_is_among(text, k->spellings))
            return k;
    }
    return NULL;
}

const char *nt_transmitter_name(const char *text) {
    const known_transmitter *found = find_known(text);
    return found ? found->name : NULL;
}

/* An abbreviation as short as HA may well be something else. */
bool nt_is_fast_transmitter(const char *text) {
    const known_transmitter *found = find_known(text);
    return found && found->fast && strlen(text) > 2;
}

/* What all spellings of one transmitter share. */
typedef struct usual_name {
    char text[LONGEST_NAME];
} usual_name;

static usual_name usual_name_of(const char *text) {
    usual_name usual;
    const char *name = nt_transmitter_name(text);
    snprintf(usual.text, sizeof usual.text, "%s", name ? name : text);
    for (char *c = usual.text; !name && *c; ++c)
        *c = (char)nt_lower(*c);
    return usual;
}

static bool set_has(const nt_names *set, const char *text) {
    const usual_name usual = usual_name_of(text);
    return nt_names_find(set, usual.text, strlen(usual.text)) != NT_NO_NAME;
}

static bool set_add(nt_names *set, const char *text) {
    const usual_name usual = usual_name_of(text);
    return nt_names_add(set, usual.text, strlen(usual.text)) != NT_NO_NAME;
}

bool nt_transmitters_have_seen(const nt_transmitters *all, const char *text) {
    return set_has(&all->seen, text);
}

/* Cuts `text` up in place. A cell that is known or listed as a whole is one part. */
static size_t split_parts(const nt_transmitters *all, char *text, const char **parts) {
    parts[0] = text;
    if (find_known(text) || set_has(&all->listed, text) || nt_is_among(text, unclear))
        return 1;
    for (char *word = text; (word = strstr(word, " and "));)
        memset(word, ',', strlen(" and "));
    size_t count = 0;
    while (text && count < MAX_PARTS) {
        char *part = strsep(&text, SEPARATORS);
        part += strspn(part, PADDING);
        for (char *end = part + strlen(part); end > part && strchr(PADDING, end[-1]);)
            *--end = '\0';
        if (*part)
            parts[count++] = part;
    }
    return count;
}

/* FlyWire's annotations also say what a neuron was found to lack: "gaba-negative". */
static bool names_none(const char *part) {
    return nt_is_among(part, unclear) || strstr(part, "-negative");
}

/* Fills in the transmitter and its name from the parts that are known or listed. */
static void weigh_parts(const nt_transmitters *all, const char *const *parts, size_t count,
                        nt_transmitter *t, usual_name *name) {
    bool decided = false;
    size_t length = 0;
    for (size_t i = 0; i < count; ++i) {
        const known_transmitter *found = find_known(parts[i]);
        const bool listed = set_has(&all->listed, parts[i]);
        if (!found && !listed) {
            if (t->evidence == NT_EVIDENCE_UNCLEAR && !names_none(parts[i]))
                t->evidence = NT_EVIDENCE_UNFAMILIAR;
            continue;
        }
        const usual_name usual = usual_name_of(parts[i]);
        bool repeated = false;
        for (size_t k = 0; k < i; ++k)
            repeated |= strcmp(usual_name_of(parts[k]).text, usual.text) == 0;
        if (!repeated && length < sizeof name->text)
            length += (size_t)snprintf(name->text + length, sizeof name->text - length, "%s%s",
                                       length ? "+" : "", usual.text);
        t->evidence = NT_EVIDENCE_CLEAR;
        if (!listed && !found->fast)
            continue;
        t->mixed |= decided && t->inhibits != listed;
        t->inhibits = decided ? t->inhibits : listed;
        decided = true;
    }
}

static uint32_t add_transmitter(nt_transmitters *all, uint32_t spelling) {
    const char *text = nt_names_text(&all->spellings, spelling);
    char cut[LONGEST_NAME];
    snprintf(cut, sizeof cut, "%s", text);
    const char *parts[MAX_PARTS];
    const size_t count = *text ? split_parts(all, cut, parts) : 0;
    for (size_t i = 0; i < count; ++i) {
        if (!set_add(&all->seen, parts[i]))
            return NT_NO_NAME;
    }
    nt_transmitter t = {spelling, *text ? NT_EVIDENCE_UNCLEAR : NT_EVIDENCE_BLANK, false, false};
    usual_name name = usual_name_of(text);
    weigh_parts(all, parts, count, &t, &name);
    const uint32_t next = all->names.count;
    if (!nt_reserve(&all->items, &all->capacity, (size_t)next + 1, sizeof t))
        return NT_NO_NAME;
    all->items[next] = t;
    return nt_names_add(&all->names, name.text, strlen(name.text));
}

uint32_t nt_transmitters_read(nt_transmitters *all, const char *text, size_t length) {
    uint32_t spelling = nt_names_find(&all->spellings, text, length);
    if (spelling != NT_NO_NAME)
        return all->of_spelling[spelling];
    spelling = nt_names_add(&all->spellings, text, length);
    if (spelling == NT_NO_NAME || !nt_reserve(&all->of_spelling, &all->spelling_capacity,
                                              (size_t)spelling + 1, sizeof *all->of_spelling))
        return NT_NO_NAME;
    return all->of_spelling[spelling] = add_transmitter(all, spelling);
}

bool nt_transmitters_start(nt_transmitters *all, const nt_value *inhibitory) {
    *all = (nt_transmitters){0};
    bool room = set_add(&all->listed, "inhibitory");
    for (size_t i = 0; room && i < inhibitory->count; ++i)
        room = set_add(&all->listed, inhibitory->items[i].text);
    return room && nt_transmitters_read(all, "", 0) == NT_NO_TRANSMITTER;
}

void nt_transmitters_release(nt_transmitters *all) {
    nt_names_release(&all->listed);
    nt_names_release(&all->seen);
    nt_names_release(&all->spellings);
    nt_names_release(&all->names);
    free(all->of_spelling);
    free(all->items);
    *all = (nt_transmitters){0};
}
