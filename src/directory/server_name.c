#include "directory/server_name.h"

#include "base/text.h"
#include "wire/room.h"

#include <ctype.h>
#include <curl/curl.h>
#include <stdio.h>

static bool made_of(const char *text, const char *punctuation) {
    for (; *text; text++)
        if (!isalnum((unsigned char)*text) && !strchr(punctuation, *text))
            return false;
    return true;
}

static void cut_trailing(char *text, char c) {
    for (size_t len = strlen(text); len && text[len - 1] == c; len--)
        text[len - 1] = 0;
}

static bool take_part(CURLU *url, CURLUPart part, char *out, size_t out_bytes) {
    char *text = NULL;
    bool fits = curl_url_get(url, part, &text, 0) == CURLUE_OK && snprintf(out, out_bytes, "%s", text) < (int)out_bytes;
    curl_free(text);
    return fits;
}

/* Sets `port` only if one is given. */
static bool split_url(ph_server_name *name, const char *text) {
    char host[PH_HOST_BYTES], port[8];
    uint64_t number = 0;
    CURLU *url = ph_must_have(curl_url());
    /* A login, a query or a fragment has no place in an invite. */
    bool valid = !strpbrk(text, "@?#") && curl_url_set(url, CURLUPART_URL, text, CURLU_PATH_AS_IS) == CURLUE_OK &&
                 take_part(url, CURLUPART_HOST, host, sizeof host) &&
                 take_part(url, CURLUPART_PATH, name->path, sizeof name->path) &&
                 ph_host_port_split(host, name->host, &name->port);
    if (valid && take_part(url, CURLUPART_PORT, port, sizeof port))
        valid = ph_text_number(port, UINT16_MAX, &number) && number;
    name->port = (uint16_t)number;
    curl_url_cleanup(url);
    cut_trailing(name->path, '/');
    return valid;
}

bool ph_server_name_split(ph_server_name *name, const char *text) {
    static const struct {
        const char *scheme;
        uint16_t port;
    } schemes[] = {{"http://", 80}, {"https://", 443}, {"", PH_DEFAULT_SERVER_PORT}};
    char copy[PH_SERVER_BYTES];
    if (snprintf(copy, sizeof copy, "%s", text) >= (int)sizeof copy)
        return false;
    char *rest = ph_text_trim(copy);
    size_t kind = 0;
    while (strncasecmp(rest, schemes[kind].scheme, strlen(schemes[kind].scheme)) != 0)
        kind++;
    *name = (ph_server_name){.scheme = schemes[kind].scheme};
    cut_trailing(rest, '/');
    if (!(*name->scheme ? split_url(name, rest) : ph_host_port_split(rest, name->host, &name->port)))
        return false;
    name->port_given = name->port != 0;
    if (!name->port_given)
        name->port = schemes[kind].port;
    cut_trailing(name->host, '.');
    for (char *c = name->host; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    /* These are all that an invite can carry. */
    return made_of(name->host, "-._:") && made_of(name->path, "/-._~%");
}

static char *spell(const ph_server_name *name, const char *route) {
    char port[8] = "";
    if (name->port_given)
        snprintf(port, sizeof port, ":%u", name->port);
    return ph_format(strchr(name->host, ':') ? "%s[%s]%s%s%s" : "%s%s%s%s%s", name->scheme, name->host, port,
                     name->path, route);
}

int ph_server_name_parse(char server[PH_SERVER_BYTES], const char *text, ph_error *error) {
    ph_server_name name;
    char *spelled = ph_server_name_split(&name, text) ? spell(&name, "") : NULL;
    /* At the end of an invite, these are taken for the punctuation of a sentence or a chat. */
    bool valid = spelled && !strchr("._~", strchr(spelled, 0)[-1]) &&
                 snprintf(server, PH_SERVER_BYTES, "%s", spelled) < PH_SERVER_BYTES;
    free(spelled);
    if (valid)
        return 0;
    char shown[80];
    return ph_fail(error, PH_ERR_USAGE,
                   "\"%s\" is not a server. Give a name or address, as in play.example.org or 203.0.113.7:8080, or an "
                   "http(s):// URL.",
                   ph_text_clean(shown, sizeof shown, ph_text_bytes(text)));
}

char *ph_server_url(const char *server, const char *route) {
    ph_server_name name = {.scheme = ""};
    ph_server_name_split(&name, server);
    if (!*name.scheme) {
        name.scheme = "http://";
        name.port_given = true;
    }
    return spell(&name, route);
}
