/* Loads, uses and unloads the DLL again and again. Usage: unloading IMAGE */
#include <windows.h>

#include <stdio.h>
#include <tlhelp32.h>

#include "texpool.h"

#define CALL(name, ...) if (((__typeof__(&name))(void *)GetProcAddress(library, #name))(__VA_ARGS__)) return 1

static int threads(void) {
    HANDLE snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0);
    THREADENTRY32 entry = {sizeof entry};
    int count = 0;
    for (BOOL has = Thread32First(snapshot, &entry); has; has = Thread32Next(snapshot, &entry))
        count += entry.th32OwnerProcessID == GetCurrentProcessId();
    CloseHandle(snapshot);
    return count;
}

int main(int count, char **arguments) {
    int before = threads();
    for (int round = 0; round < 20; round++) {
        HMODULE library = LoadLibraryA("texpool.dll");
        TexpoolPool *pool;
        TexpoolTexture texture;
        CALL(texpool_create, NULL, NULL, &pool);
        CALL(texpool_load, pool, arguments[1], NULL, &texture);
        CALL(texpool_next_frame, pool);
        CALL(texpool_destroy, pool);
        FreeLibrary(library);
    }
    printf("%d more threads, %s\n", threads() - before, GetModuleHandleA("texpool.dll") ? "loaded" : "unloaded");
}
