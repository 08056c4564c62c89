/* A stranger's page can point a name of its own at this machine, but cannot pose as localhost or as
 * an IP address. The port is free, for tunnels. */
#include "tools/neurotick/view/admission.h"

#include <arpa/inet.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static bool is_port(const char *text) {
    return !*text || (*text == ':' && !text[1 + strspn(text + 1, "0123456789")]);
}

static bool is_our_host(const char *host, const char *allowed) {
    const bool v6 = *host == '[';
    const size_t length = strcspn(host + v6, v6 ? "]" : ":");
    const char *rest = host + v6 + length;
    char name[256];
    struct in6_addr address;
    if (length >= sizeof name || (v6 && *rest != ']') || !is_port(rest + v6))
        return false;
    snprintf(name, sizeof name, "%.*s", (int)length, host + v6);
    return inet_pton(v6 ? AF_INET6 : AF_INET, name, &address) == 1 ||
           strcasecmp(name, "localhost") == 0 || (allowed && strcasecmp(name, allowed) == 0);
}

static bool is_origin_of(const char *origin, const char *scheme, const char *host) {
    return strncmp(origin, scheme, strlen(scheme)) == 0 &&
           strcasecmp(origin + strlen(scheme), host) == 0;
}

const char *reason_to_refuse(const char *host, const char *origin, const char *allowed_host) {
    if (!host || !is_our_host(host, allowed_host))
        return "Open this page by localhost or an IP address, or start the viewer with "
               "--allow-host NAME.";
    if (origin && !is_origin_of(origin, "http://", host) && !is_origin_of(origin, "https://", host))
        return "Only the viewer's own page may ask for this.";
    return NULL;
}
