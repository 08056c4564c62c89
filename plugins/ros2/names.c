/* Checks names, and resolves a topic's against its node. */
#include "names.h"

#include <string.h>

#include "support.h"

#define MAX_NAME_BYTES 247 /* ROS keeps 8 of DDS's 255 for its prefixes */
#define DIGITS "0123456789"
#define NAME_CHARACTERS DIGITS "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define RULE "a ROS name has letters, digits and '_', and no part of it starts with a digit"

static bool is_absolute_name(const char *name) {
    const char *at = name;
    while (*at == '/') {
        const size_t length = strspn(++at, NAME_CHARACTERS);
        if (!length || strchr(DIGITS, *at))
            return false;
        at += length;
    }
    return !*at && at > name && at - name <= MAX_NAME_BYTES;
}

static const char *within(const nt_plugin_host *host, const char *space, const char *name) {
    return text_of(host, "%s/%s", strcmp(space, "/") == 0 ? "" : space, name);
}

node_name node_name_read(const nt_plugin_host *host) {
    const char *space = host->text(host, "namespace", "/");
    node_name node = {.space = *space == '/' ? space : within(host, "/", space),
                      .name = host->text(host, "node", "neurotick")};
    node.whole = within(host, node.space, node.name);
    if (strcmp(node.space, "/") != 0 && !is_absolute_name(node.space))
        host->refuse(host, "namespace", text_of(host, "'%.80s' is no namespace: " RULE, space));
    if (strchr(node.name, '/') || !is_absolute_name(node.whole))
        host->refuse(host, "node", text_of(host, "'%.80s' is no node's name: " RULE, node.name));
    return node;
}

const char *topic_name_read(const nt_plugin_host *host, const node_name *node, const char *key) {
    const char *given = host->text(host, key, NULL);
    const char *name = given;
    if (strncmp(given, "~/", 2) == 0)
        name = within(host, node->whole, given + 2);
    else if (*given != '/')
        name = within(host, node->space, given);
    if (!is_absolute_name(name))
        host->refuse(host, key, text_of(host, "'%.80s' is no topic's name: " RULE, given));
    return name;
}
