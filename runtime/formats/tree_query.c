/* Looks at a finished tree: by path, against another, and as text. */
#include <stdlib.h>
#include <string.h>

#include "runtime/formats/tree.h"

/* A name or value with anything but these in it gets quotes. */
#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./"

static void print_scalar(const char *text, FILE *to) {
    const char *quote = *text && !text[strspn(text, PLAIN)] ? "" : "'";
    fputs(quote, to);
    for (; *text; ++text)
        fprintf(to, *text == '\'' ? "'%c" : "%c", *text);
    fputs(quote, to);
}

void nt_tree_print(const nt_tree *tree, FILE *to) {
    if (tree->kind == NT_TREE_SCALAR) {
        print_scalar(tree->text, to);
        return;
    }
    const bool map = tree->kind == NT_TREE_MAP;
    fputc(map ? '{' : '[', to);
    for (size_t i = 0; i < tree->count; ++i) {
        fputs(i ? ", " : "", to);
        if (map) {
            print_scalar(tree->keys[i]->text, to);
            fputs(": ", to);
        }
        nt_tree_print(tree->items[i], to);
    }
    fputc(map ? '}' : ']', to);
}

static const nt_tree *child(const nt_tree *tree, const char *step, size_t length) {
    if (tree->kind == NT_TREE_LIST) {
        const unsigned long index = strtoul(step, NULL, 10);
        return index < tree->count ? tree->items[index] : NULL;
    }
    for (size_t i = 0; i < tree->count; ++i) {
        if (strncmp(tree->keys[i]->text, step, length) == 0 && !tree->keys[i]->text[length])
            return tree->items[i];
    }
    return NULL;
}

/* A topic is named after a tensor, dots and all. */
size_t nt_path_step_length(const char *assignment, const char *step) {
    static const char topics[] = "stream.topics.";
    const bool topic = strncmp(assignment, topics, sizeof topics - 1) == 0 &&
                       step == assignment + sizeof topics - 1;
    return strcspn(step, topic ? "=" : ".=");
}

const nt_tree *nt_tree_at(const nt_tree *root, const char *assignment) {
    for (const char *step = assignment;; ++step) {
        const size_t length = nt_path_step_length(assignment, step);
        root = child(root, step, length);
        step += length;
        if (!root || *step != '.')
            return root;
    }
}

bool nt_tree_equal(const nt_tree *a, const nt_tree *b) {
    if (!a || !b || a->kind != b->kind || a->count != b->count)
        return a == b;
    bool equal = a->kind != NT_TREE_SCALAR || strcmp(a->text, b->text) == 0;
    for (size_t i = 0; equal && i < a->count; ++i)
        equal = nt_tree_equal(a->items[i], b->items[i]) &&
                (a->kind != NT_TREE_MAP || nt_tree_equal(a->keys[i], b->keys[i]));
    return equal;
}
