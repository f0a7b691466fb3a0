#include "os/win/job.h"

#include "os/pause.h"

#include <tlhelp32.h>

/* ntdll has had both since Windows XP, and no header declares them. */
LONG NTAPI NtSuspendProcess(HANDLE process);
LONG NTAPI NtResumeProcess(HANDLE process);

void ph_job_list(HANDLE job, ph_job_members *members) {
    struct {
        DWORD assigned, listed;
        ULONG_PTR pids[PH_JOB_MAX_MEMBERS];
    } list = {0};
    QueryInformationJobObject(job, JobObjectBasicProcessIdList, &list, sizeof list, NULL);
    members->count = 0;
    for (DWORD i = 0; i < list.listed; i++) {
        char *name = members->each[members->count].name;
        members->each[members->count].pid = (DWORD)list.pids[i];
        ph_win_process_name((DWORD)list.pids[i], name);
        members->count += _stricmp(name, "conhost.exe") != 0;
    }
}

static bool apply(LONG(NTAPI *change)(HANDLE), DWORD pid) {
    HANDLE process = OpenProcess(PROCESS_SUSPEND_RESUME | SYNCHRONIZE, FALSE, pid);
    if (!process)
        return GetLastError() == ERROR_INVALID_PARAMETER; /* it has ended */
    bool done = change(process) >= 0 || WaitForSingleObject(process, 0) == WAIT_OBJECT_0;
    CloseHandle(process);
    return done;
}

void ph_job_resume(HANDLE job) {
    ph_job_members members;
    ph_job_list(job, &members);
    for (size_t i = 0; i < members.count; i++)
        apply(NtResumeProcess, members.each[i].pid);
}

void ph_job_end_idle_shells(HANDLE job, const ph_job_members *members, ph_job_idleness *state) {
    enum { IDLE_MS = 2000 }; /* far longer than a shell takes between two commands */
    bool only_shells = true;
    for (size_t i = 0; i < members->count; i++)
        only_shells &= _stricmp(members->each[i].name, "cmd.exe") == 0;
    JOBOBJECT_BASIC_AND_IO_ACCOUNTING_INFORMATION done = {0};
    if (only_shells)
        QueryInformationJobObject(job, JobObjectBasicAndIoAccountingInformation, &done, sizeof done, NULL);
    uint64_t work = done.BasicInfo.TotalProcesses + done.IoInfo.ReadTransferCount + done.IoInfo.WriteTransferCount;
    state->ran_program |= !only_shells;
    if (!only_shells || !state->ran_program || work != state->work || !state->since_ms)
        state->since_ms = GetTickCount64();
    state->work = work;
    if (GetTickCount64() - state->since_ms >= IDLE_MS)
        TerminateJobObject(job, 0);
}

static bool has_member(const ph_job_members *members, DWORD pid) {
    for (size_t i = 0; i < members->count; i++)
        if (members->each[i].pid == pid)
            return true;
    return false;
}

/* Suspending only asks. Reading a thread's registers waits until it does stand still. */
static void await_threads(const ph_job_members *members) {
    HANDLE all = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0);
    THREADENTRY32 entry = {.dwSize = sizeof entry};
    for (bool more = Thread32First(all, &entry); more; more = Thread32Next(all, &entry)) {
        HANDLE thread = has_member(members, entry.th32OwnerProcessID)
                            ? OpenThread(THREAD_GET_CONTEXT, FALSE, entry.th32ThreadID)
                            : NULL;
        if (thread) {
            GetThreadContext(thread, &(CONTEXT){.ContextFlags = CONTEXT_CONTROL});
            CloseHandle(thread);
        }
    }
    CloseHandle(all);
}

/* One may start another just before it is stopped, so the list is read until it has nobody new. */
bool ph_group_pause(int group) {
    HANDLE job = LongToHandle(group);
    ph_job_members paused = {0}, now;
    for (bool any_new = true; any_new; paused = now) {
        any_new = false;
        ph_job_list(job, &now);
        for (size_t i = 0; i < now.count; i++) {
            if (has_member(&paused, now.each[i].pid))
                continue;
            any_new = true;
            if (!apply(NtSuspendProcess, now.each[i].pid)) {
                ph_job_resume(job);
                return false;
            }
        }
    }
    await_threads(&paused);
    return true;
}

void ph_group_resume(int group) {
    ph_job_resume(LongToHandle(group));
}
