/* Any user may read the firewall's settings in the registry. A rule there is a text such as
 * "v2.30|Action=Block|Active=TRUE|Dir=In|Protocol=17|Profile=Public|App=C:\x\porthole.exe|Name=Porthole|". */
#include "os/firewall.h"

#include "os/win/system.h"

#include <initguid.h>

#include <netfw.h>

#define POLICY L"SYSTEM\\CurrentControlSet\\Services\\SharedAccess\\Parameters\\FirewallPolicy\\"

enum { RULE_UNITS = 4096 };

typedef struct {
    const wchar_t *key, *in_rules;
} profile;

/* Windows takes a network that it does not know for a public one. */
static profile present_profile(void) {
    LONG kinds = NET_FW_PROFILE2_PUBLIC;
    INetFwPolicy2 *policy;
    HRESULT joined = CoInitializeEx(NULL, COINIT_APARTMENTTHREADED);
    if (SUCCEEDED(
            CoCreateInstance(&CLSID_NetFwPolicy2, NULL, CLSCTX_INPROC_SERVER, &IID_INetFwPolicy2, (void **)&policy))) {
        policy->lpVtbl->get_CurrentProfileTypes(policy, &kinds);
        policy->lpVtbl->Release(policy);
    }
    if (SUCCEEDED(joined))
        CoUninitialize();
    if (kinds & NET_FW_PROFILE2_DOMAIN)
        return (profile){POLICY L"DomainProfile", L"|profile=domain|"};
    return kinds & NET_FW_PROFILE2_PRIVATE ? (profile){POLICY L"StandardProfile", L"|profile=private|"}
                                           : (profile){POLICY L"PublicProfile", L"|profile=public|"};
}

static bool read_number(const wchar_t *key, const wchar_t *name, DWORD *value) {
    return RegGetValueW(HKEY_LOCAL_MACHINE, key, name, RRF_RT_REG_DWORD, NULL, value, &(DWORD){sizeof *value}) ==
           ERROR_SUCCESS;
}

/* `rule` and `program` are in lower case. Porthole's links are UDP, which is protocol 17. */
static bool applies(const wchar_t *rule, const wchar_t *program, profile network) {
    const wchar_t *app = wcsstr(rule, L"|app=");
    size_t len = wcslen(program);
    return app && wcsncmp(app + 5, program, len) == 0 && app[5 + len] == '|' && wcsstr(rule, L"|active=true|") &&
           wcsstr(rule, L"|dir=in|") && (!wcsstr(rule, L"|protocol=") || wcsstr(rule, L"|protocol=17|")) &&
           (!wcsstr(rule, L"|profile=") || wcsstr(rule, network.in_rules));
}

/* A rule that blocks wins over any that allows. */
static ph_firewall_verdict judge_rules(HKEY rules, profile network) {
    wchar_t *program = CharLowerW(ph_must_have(_wcsdup(ph_win_program())));
    ph_firewall_verdict verdict = PH_FIREWALL_NO_RULE;
    LSTATUS status = ERROR_SUCCESS;
    for (DWORD i = 0; verdict != PH_FIREWALL_BLOCKS && (!status || status == ERROR_MORE_DATA); i++) {
        wchar_t name[RULE_UNITS], stored[RULE_UNITS] = L"", rule[RULE_UNITS];
        status = RegEnumValueW(rules, i, name, &(DWORD){RULE_UNITS}, NULL, NULL, (BYTE *)stored,
                               &(DWORD){sizeof stored - sizeof *stored});
        if (!status && ExpandEnvironmentStringsW(stored, rule, RULE_UNITS) - 1 < RULE_UNITS &&
            applies(CharLowerW(rule), program, network))
            verdict = wcsstr(rule, L"|action=block|") ? PH_FIREWALL_BLOCKS : PH_FIREWALL_ALLOWS;
    }
    free(program);
    return verdict;
}

ph_firewall_verdict ph_firewall_check(void) {
    profile network = present_profile();
    DWORD on, shut;
    HKEY rules;
    if (!read_number(network.key, L"EnableFirewall", &on))
        return PH_FIREWALL_UNKNOWN;
    if (!on)
        return PH_FIREWALL_ALLOWS;
    if (read_number(network.key, L"DoNotAllowExceptions", &shut) && shut)
        return PH_FIREWALL_BLOCKS;
    if (RegOpenKeyExW(HKEY_LOCAL_MACHINE, POLICY L"FirewallRules", 0, KEY_READ, &rules))
        return PH_FIREWALL_UNKNOWN;
    ph_firewall_verdict verdict = judge_rules(rules, network);
    RegCloseKey(rules);
    return verdict;
}
