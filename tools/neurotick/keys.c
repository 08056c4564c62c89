/* `neurotick keys`: writes the model reference from the key tables. */
#include <float.h>

#include "graphs/registry/registry.h"
#include "runtime/config/model_file.h"
#include "runtime/config/nodes.h"
#include "runtime/onnx/import/onnx.h"
#include "tools/neurotick/command.h"

static void print_type(const nt_key *key) {
    static const char *const types[] = {[NT_KEY_INTEGER] = "integer",
                                        [NT_KEY_NUMBER] = "number",
                                        [NT_KEY_FLAG] = "true or false",
                                        [NT_KEY_DURATION] = "duration",
                                        [NT_KEY_TICKS] = "duration, whole ticks",
                                        [NT_KEY_TEXT] = "text",
                                        [NT_KEY_CHOICE] = "",
                                        [NT_KEY_SOURCE] = "source",
                                        [NT_KEY_CHANNEL] = "name or number",
                                        [NT_KEY_FORMULA] = "formula",
                                        [NT_KEY_RECORD] = "mapping",
                                        [NT_KEY_TREE] = "mapping"};
    static const char *const forms[2][2] = {{"", "by name: "}, {"list: ", "list or by name: "}};
    printf("%s%s", forms[!!(key->flags & NT_KEY_LIST)][!!(key->flags & NT_KEY_NAMED)],
           types[key->type]);
    for (size_t i = 0; key->choices && key->choices[i]; ++i)
        printf("%s`%s`", i ? ", " : "", key->choices[i]);
    if (key->min == 0 && key->max == 0)
        return;
    const char *unit = key->type == NT_KEY_DURATION || key->type == NT_KEY_TICKS ? "s" : "";
    printf(", %s %.12g%s", key->flags & NT_KEY_ABOVE_MIN ? "above" : "from", key->min, unit);
    if (key->max < FLT_MAX)
        printf(" to %.12g%s", key->max, unit);
}

static void print_rows(const nt_key_table *table, const char *prefix) {
    for (const nt_key *key = table->keys; key < table->keys + table->count; ++key) {
        if (key->type == NT_KEY_CONNECTOME) {
            print_rows(&nt_connectome_keys, prefix);
            continue;
        }
        printf("| `%s%s` | ", prefix, key->name);
        print_type(key);
        if (key->default_text)
            printf(" | `%s`", key->default_text);
        else
            printf(" | %s", key->flags & NT_KEY_REQUIRED ? "required" : "");
        printf(" | %s | %s |\n",
               key->flags & NT_KEY_LIVE      ? "live"
               : key->flags & NT_KEY_INITIAL ? "initial"
                                             : "",
               key->help);
        char inner[128];
        snprintf(inner, sizeof inner, "%s%s%s.", prefix, key->name,
                 key->flags & NT_KEY_NAMED  ? ".NAME"
                 : key->flags & NT_KEY_LIST ? ".N"
                                            : "");
        if (key->table)
            print_rows(key->table, inner);
    }
}

static void print_table(const nt_key_table *table) {
    printf("| Key | Type | Default | Edit | Meaning |\n|---|---|---|---|---|\n");
    print_rows(table, "");
}

int command_keys(const request *r) {
    (void)r;
    printf("# Model keys\n\nWritten by `neurotick keys`, from the tables that models are checked "
           "against.\n"
           "[Models](models.md) explains the types, and [Editing](editing.md) what *live* and "
           "*initial* mean.\n\n## The top level\n\n");
    print_table(&nt_model_keys);
    for (const nt_op *const *op = nt_learners; *op; ++op)
        printf("| `%s` | list: mapping |  |  | Learners, each with the keys of `%s` below. |\n",
               (*op)->name, (*op)->name);
    printf("\n## `stream`\n\n");
    print_table(&nt_stream_keys);
    for (const nt_op *const *op = nt_learners; *op; ++op) {
        printf("\n## `%s`\n\n%s\n\n", (*op)->name, (*op)->help);
        print_table(&(*op)->keys);
    }
    printf("\n## Every node\n\n");
    print_table(&nt_node_keys);
    for (const nt_op *const *op = nt_ops; *op; ++op) {
        printf("\n## `op: %s`\n\n%s\n\n", (*op)->name, (*op)->help);
        print_table(&(*op)->keys);
    }
    printf("\n## ONNX operators\n\n[ONNX](onnx.md#operators) has their limits.\n\n");
    for (size_t i = 0; nt_onnx_operator_name(i); ++i)
        printf("%s`%s`", i ? ", " : "", nt_onnx_operator_name(i));
    printf("\n");
    return EXIT_DONE;
}
