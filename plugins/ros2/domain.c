/* Configures Cyclone as a ROS node would be, and shares each domain among the instances. */
#include "domain.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <dds/ddsrt/log.h>

#include "support.h"

#define LAST_DOMAIN 232 /* the ports of any later one pass 65535 */
#define HOST_CHARACTERS "0123456789.-_:abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* Without these, Fast DDS does not see a node leave, and lists it until its lease runs out. */
#define KEY_HASHES "<Internal><GenerateKeyhash>true</GenerateKeyhash></Internal>"

enum {
    RANGE_SUBNET,
    RANGE_LOCALHOST,
    RANGE_OFF,
    RANGE_SYSTEM_DEFAULT
};

/* Cyclone has one log, and one of each domain, for the whole process. So these are global too. */
static pthread_mutex_t domains_lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    dds_entity_t handle; /* 0 if the host made the domain itself */
    unsigned users;
    char *configuration;
} domains[LAST_DOMAIN + 1];
static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static char first_logged[LINE_BYTES];

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value ? value : "";
}

static uint32_t read_id(const nt_plugin_host *host) {
    if (host->count(host, "domain"))
        return (uint32_t)host->integer(host, "domain", NULL, 0, LAST_DOMAIN);
    const char *text = variable("ROS_DOMAIN_ID");
    char *end = NULL;
    const unsigned long id = strtoul(text, &end, 10);
    if (!*end && id <= LAST_DOMAIN)
        return (uint32_t)id;
    host->refuse(host, NULL,
                 text_of(host, "ROS_DOMAIN_ID is '%.40s', and must be 0 to %d", text, LAST_DOMAIN));
    return 0;
}

static size_t read_range(const nt_plugin_host *host) {
    static const char *const keys[] = {"subnet", "localhost", "off", "system_default", NULL};
    static const char *const values[] = {"SUBNET", "LOCALHOST", "OFF", "SYSTEM_DEFAULT"};
    if (host->count(host, "discovery"))
        return host->choice(host, "discovery", keys);
    const char *text = variable("ROS_AUTOMATIC_DISCOVERY_RANGE");
    for (size_t i = 0; i < sizeof values / sizeof *values; ++i) {
        if (strcmp(text, values[i]) == 0)
            return i;
    }
    if (*text)
        host->refuse(host, NULL,
                     text_of(host,
                             "ROS_AUTOMATIC_DISCOVERY_RANGE is '%.40s', and must be SUBNET, "
                             "LOCALHOST, OFF or SYSTEM_DEFAULT",
                             text));
    return RANGE_SUBNET;
}

static const char *add_peer(const nt_plugin_host *host, const char *xml, const char *name,
                            size_t length) {
    if (strspn(name, HOST_CHARACTERS) < length)
        host->refuse(
            host, "peers",
            text_of(host, "the peer '%.*s' is no host's name or address", (int)length, name));
    return length ? text_of(host, "%s<Peer address=\"%.*s\"/>", xml, (int)length, name) : xml;
}

static const char *read_peers(const nt_plugin_host *host, bool from_environment) {
    const size_t given = host->count(host, "peers");
    const char *xml = "";
    for (size_t i = 0; i < given; ++i) {
        const char *name = host->item(host, "peers", i);
        xml = add_peer(host, xml, name, strlen(name));
    }
    for (const char *at = given || !from_environment ? "" : variable("ROS_STATIC_PEERS"); *at;) {
        const char *end = strchr(at, ';');
        xml = add_peer(host, xml, at, end ? (size_t)(end - at) : strlen(at));
        at = end ? end + 1 : "";
    }
    return xml;
}

/* A participant has a well-known port, so that peers find it with no multicast too. On
 * localhost it cannot keep to the loopback interface, since Fast DDS gives its other address. */
static const char *discovery_xml(const nt_plugin_host *host) {
    const bool only_localhost =
        !host->count(host, "discovery") && strcmp(variable("ROS_LOCALHOST_ONLY"), "1") == 0;
    const size_t range = only_localhost ? RANGE_LOCALHOST : read_range(host);
    const char *peers = read_peers(host, !only_localhost);
    if (range == RANGE_SYSTEM_DEFAULT)
        return "";
    const bool off = range == RANGE_OFF;
    return text_of(
        host,
        "<General>%s%s</General><Discovery><ParticipantIndex>%s</ParticipantIndex>"
        "<MaxAutoParticipantIndex>119</MaxAutoParticipantIndex>%s<Peers>%s%s</Peers></Discovery>",
        off ? "<Interfaces><NetworkInterface address=\"127.0.0.1\"/></Interfaces>" : "",
        range == RANGE_SUBNET ? "" : "<AllowMulticast>false</AllowMulticast>",
        off ? "none" : "auto", off ? "<Tag>neurotick alone</Tag>" : "",
        range == RANGE_LOCALHOST ? "<Peer address=\"127.0.0.1\"/>" : "", off ? "" : peers);
}

domain domain_read(const nt_plugin_host *host) {
    if (strcmp(variable("ROS_SECURITY_ENABLE"), "true") == 0 &&
        strcmp(variable("ROS_SECURITY_STRATEGY"), "Enforce") == 0)
        host->refuse(host, NULL, "ROS_SECURITY_STRATEGY is Enforce, and it has no ROS security");
    const uint32_t id = read_id(host);
    return (domain){id,
                    text_of(host, "<CycloneDDS><Domain>" KEY_HASHES "%s</Domain></CycloneDDS>,%s",
                            discovery_xml(host), variable("CYCLONEDDS_URI"))};
}

/* Cyclone would print these. The first since a join began says best why that failed. */
static void keep_logged(void *user, const dds_log_data_t *logged) {
    (void)user;
    pthread_mutex_lock(&log_lock);
    if (!*first_logged)
        line_add(first_logged, "%.*s", (int)strcspn(logged->message, "\n"), logged->message);
    pthread_mutex_unlock(&log_lock);
}

static void explain(dds_return_t error, char *problem) {
    pthread_mutex_lock(&log_lock);
    line_add(problem, "%s", *first_logged ? first_logged : dds_strretcode(error));
    pthread_mutex_unlock(&log_lock);
}

static bool is_open_alike(const domain *self) {
    return domains[self->id].users &&
           strcmp(domains[self->id].configuration, self->configuration) == 0;
}

bool domain_is_joined(const domain *self) {
    pthread_mutex_lock(&domains_lock);
    const bool joined = is_open_alike(self);
    pthread_mutex_unlock(&domains_lock);
    return joined;
}

static bool hold(const domain *self, char *problem) {
    if (domains[self->id].users) {
        if (!is_open_alike(self)) {
            line_add(problem, "this process is in it with another 'discovery' or other 'peers'");
            return false;
        }
        ++domains[self->id].users;
        return true;
    }
    char *configuration = strdup(self->configuration);
    const dds_entity_t handle =
        configuration ? dds_create_domain(self->id, configuration) : DDS_RETCODE_OUT_OF_RESOURCES;
    if (handle < 0 && handle != DDS_RETCODE_PRECONDITION_NOT_MET) {
        explain(handle, problem);
        free(configuration);
        return false;
    }
    domains[self->id].handle = handle < 0 ? 0 : handle;
    domains[self->id].configuration = configuration;
    domains[self->id].users = 1;
    return true;
}

static void release(const domain *self) {
    if (--domains[self->id].users)
        return;
    if (domains[self->id].handle)
        dds_delete(domains[self->id].handle);
    free(domains[self->id].configuration);
}

static dds_entity_t create_participant(const domain *self, char *problem) {
    static const char enclave[] = "enclave=/;"; /* ROS's graph passes over one that has none */
    dds_qos_t *qos = dds_create_qos();
    dds_qset_userdata(qos, enclave, sizeof enclave - 1);
    const dds_entity_t participant = dds_create_participant(self->id, qos, NULL);
    dds_delete_qos(qos);
    if (participant > 0)
        return participant;
    explain(participant, problem);
    release(self);
    return 0;
}

dds_entity_t domain_join(const domain *self, char *problem) {
    pthread_mutex_lock(&domains_lock);
    dds_set_log_sink(keep_logged, NULL);
    pthread_mutex_lock(&log_lock);
    *first_logged = 0;
    pthread_mutex_unlock(&log_lock);
    const dds_entity_t participant = hold(self, problem) ? create_participant(self, problem) : 0;
    pthread_mutex_unlock(&domains_lock);
    return participant;
}

void domain_leave(const domain *self, dds_entity_t participant) {
    dds_delete(participant);
    pthread_mutex_lock(&domains_lock);
    release(self);
    pthread_mutex_unlock(&domains_lock);
}

static dds_qos_t *qos_of(const endpoint *wanted) {
    dds_qos_t *qos = dds_create_qos();
    dds_qset_history(qos, DDS_HISTORY_KEEP_LAST, wanted->depth);
    dds_qset_reliability(
        qos,
        wanted->qos == QOS_BEST_EFFORT ? DDS_RELIABILITY_BEST_EFFORT : DDS_RELIABILITY_RELIABLE, 0);
    if (wanted->qos == QOS_TRANSIENT_LOCAL)
        dds_qset_durability(qos, DDS_DURABILITY_TRANSIENT_LOCAL);
    if (wanted->writes)
        dds_qset_writer_data_lifecycle(qos, false);
    else
        dds_qset_ignorelocal(qos, DDS_IGNORELOCAL_PARTICIPANT);
    char hash[LINE_BYTES] = "";
    if (wanted->hash)
        line_add(hash, "typehash=RIHS01_%s;", wanted->hash);
    dds_qset_userdata(qos, hash, strlen(hash));
    return qos;
}

dds_entity_t endpoint_open(dds_entity_t participant, const endpoint *wanted) {
    char name[256];
    snprintf(name, sizeof name, "%s%s", *wanted->topic == '/' ? "rt" : "", wanted->topic);
    const dds_entity_t opened = dds_create_topic(participant, wanted->descriptor, name, NULL, NULL);
    if (opened < 0)
        return opened;
    dds_qos_t *qos = qos_of(wanted);
    const dds_entity_t result = wanted->writes
                                    ? dds_create_writer(participant, opened, qos, wanted->listener)
                                    : dds_create_reader(participant, opened, qos, wanted->listener);
    dds_delete_qos(qos);
    return result;
}
