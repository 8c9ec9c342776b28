// One measurement in a 32-bit Direct3D 9 process, printed as JSON. Usage: direct3d9 WAY FOLDER
#include <d3dx9.h>
#include <psapi.h>

#include <chrono>
#include <cstdio>
#include <filesystem>
#include <string>
#include <vector>

#include "texpool.hpp"

using texpool::check;
using Clock = std::chrono::steady_clock;
constexpr double MIB = 1 << 20;

static IDirect3DDevice9 *device;
static D3DPRESENT_PARAMETERS settings = {64, 64, D3DFMT_X8R8G8B8, 1, D3DMULTISAMPLE_NONE, 0, D3DSWAPEFFECT_DISCARD, nullptr, TRUE};
static std::vector<std::string> paths;
static std::vector<IDirect3DTexture9 *> textures;

static void must(HRESULT result) {
    if (FAILED(result)) throw std::runtime_error("Direct3D failed with " + std::to_string(result & 0xFFFF));
}

// Until the device is idle.
static double milliseconds_since(Clock::time_point start) {
    IDirect3DQuery9 *query;
    must(device->CreateQuery(D3DQUERYTYPE_EVENT, &query));
    query->Issue(D3DISSUE_END);
    while (query->GetData(nullptr, 0, D3DGETDATA_FLUSH) == S_FALSE) Sleep(0);
    query->Release();
    return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

static double resident_memory() {
    PROCESS_MEMORY_COUNTERS counters = {sizeof counters};
    GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters);
    return counters.WorkingSetSize / MIB;
}

static double address_space() {
    double bytes = 0;
    MEMORY_BASIC_INFORMATION region;
    for (char *address = nullptr; VirtualQuery(address, &region, sizeof region); address += region.RegionSize)
        bytes += region.State == MEM_FREE ? 0 : region.RegionSize;
    return bytes / MIB;
}

static size_t level_bytes(UINT side, UINT level, D3DFORMAT format) {
    UINT blocks = ((side >> level) + 3) / 4;
    return blocks * blocks * (format == D3DFMT_DXT1 ? 8 : 16);
}

static IDirect3DTexture9 *create(UINT side, D3DFORMAT format, D3DPOOL pool) {
    IDirect3DTexture9 *texture;
    must(device->CreateTexture(side, side, 0, 0, format, pool, &texture, nullptr));
    return texture;
}

// Reads each level straight into the lock, as RenderWare does.
static IDirect3DTexture9 *read_managed(FILE *file, UINT side, D3DFORMAT format, size_t prefix) {
    IDirect3DTexture9 *texture = create(side, format, D3DPOOL_MANAGED);
    for (UINT level = 0; level < texture->GetLevelCount(); level++) {
        D3DLOCKED_RECT locked;
        uint32_t size;
        must(texture->LockRect(level, &locked, nullptr, 0));
        fread(&size, 1, prefix, file);
        fread(locked.pBits, 1, level_bytes(side, level, format), file);
        texture->UnlockRect(level);
    }
    return texture;
}

static IDirect3DTexture9 *move_to_default_pool(IDirect3DTexture9 *managed, UINT side, D3DFORMAT format) {
    IDirect3DTexture9 *result = create(side, format, D3DPOOL_DEFAULT), *scratch = create(side, format, D3DPOOL_SYSTEMMEM);
    for (UINT level = 0; level < managed->GetLevelCount(); level++) {
        D3DLOCKED_RECT from, to;
        must(managed->LockRect(level, &from, nullptr, D3DLOCK_READONLY));
        must(scratch->LockRect(level, &to, nullptr, 0));
        memcpy(to.pBits, from.pBits, level_bytes(side, level, format));
        scratch->UnlockRect(level);
        managed->UnlockRect(level);
    }
    must(device->UpdateTexture(scratch, result));
    scratch->Release();
    managed->Release();
    return result;
}

// The files are DDS, or TXDs of equal square textures.
static void load_baseline(const std::string &way) {
    for (auto &path : paths) {
        if (way == "d3dx") {
            must(D3DXCreateTextureFromFileExA(device, path.c_str(), D3DX_FROM_FILE, D3DX_FROM_FILE, D3DX_FROM_FILE, 0, D3DFMT_FROM_FILE,
                                              D3DPOOL_DEFAULT, D3DX_FILTER_NONE, D3DX_FILTER_NONE, 0, nullptr, nullptr, &textures.emplace_back()));
            continue;
        }
        FILE *file = fopen(path.c_str(), "rb");
        uint32_t head[32], raster[28];
        fread(head, 4, 7, file);
        bool is_dds = head[0] != 0x16;
        for (uint32_t index = 0; index < (is_dds ? 1 : head[6]); index++) {
            is_dds ? fread(head + 7, 4, 25, file) : fread(raster, 4, 28, file);
            UINT side = is_dds ? head[3] : raster[26] & 0xFFFF;
            auto format = D3DFORMAT(is_dds ? head[21] : raster[25]);
            IDirect3DTexture9 *texture = read_managed(file, side, format, is_dds ? 0 : 4);
            fread(raster, 4, 3, file);
            if (way == "managed") texture->PreLoad();
            textures.push_back(way == "managed" ? texture : move_to_default_pool(texture, side, format));
        }
        fclose(file);
    }
}

static void measure_baseline(const std::string &way) {
    double before = resident_memory();
    auto start = Clock::now();
    load_baseline(way);
    double load = milliseconds_since(start), memory = resident_memory() - before;
    for (; way != "managed" && !textures.empty(); textures.pop_back()) textures.back()->Release();
    must(device->Reset(&settings));
    start = Clock::now();
    for (auto texture : textures) texture->PreLoad();
    if (way != "managed") load_baseline(way);
    std::printf(R"({"load": %f, "memory": %f, "rebuild": %f})", load, memory, milliseconds_since(start));
}

static std::vector<TexpoolTexture> open_all(texpool::Pool &pool, size_t count, bool from_buffers, TexpoolOwner owner) {
    std::vector<TexpoolTexture> all;
    auto options = texpool::defaults<TexpoolLoadOptions>();
    options.owner = owner;
    for (size_t index = 0; index < count; index++) {
        TexpoolDictionary dictionary;
        if (from_buffers) {
            std::vector<char> bytes(std::filesystem::file_size(paths[index]));
            FILE *file = fopen(paths[index].c_str(), "rb");
            fread(bytes.data(), 1, bytes.size(), file);
            fclose(file);
            check(texpool_open_bytes(pool.get(), "pack", bytes.data(), bytes.size(), &options, &dictionary));
        } else {
            check(texpool_open(pool.get(), paths[index].c_str(), &options, &dictionary));
        }
        TexpoolTexture found[16];
        size_t length;
        check(texpool_textures(pool.get(), dictionary, found, 16, &length));
        all.insert(all.end(), found, found + length);
    }
    return all;
}

static void wait_for(texpool::Pool &pool, const std::vector<TexpoolTexture> &all) {
    for (auto texture : all) pool.select(texture);
    check(texpool_wait_for_selected(pool.get()));
}

static void rest(texpool::Pool &pool) {
    for (int frame = 0; frame < 30; frame++, Sleep(16)) pool.next_frame();
}

static void measure_pool(const std::string &way) {
    auto description = texpool::defaults<TexpoolDevice>();
    description.direct3d9 = device;
    auto config = texpool::defaults<TexpoolConfig>();
    config.budget = 512 << 20;
    double before = resident_memory();
    auto start = Clock::now();
    texpool::Pool pool(&description, &config);
    if (way == "rounds") {
        double spaces[110];
        for (int round = 0; round < 110; round++) {
            texpool::Owner script = pool.new_owner();
            wait_for(pool, open_all(pool, 10, round % 2, script.get()));
            pool.next_frame();
            spaces[round] = address_space();
        }
        std::printf(R"({"space": %f})", spaces[109] - spaces[9]);
        return;
    }
    auto all = open_all(pool, paths.size(), way == "buffers", 0);
    wait_for(pool, all);
    double load = milliseconds_since(start);
    rest(pool);
    double memory = resident_memory() - before;

    check(texpool_device_lost(pool.get()));
    must(device->Reset(&settings));
    start = Clock::now();
    check(texpool_device_reset(pool.get(), nullptr));
    auto residency = texpool::defaults<TexpoolResidency>();
    for (auto texture : all)
        while (check(texpool_residency(pool.get(), texture, &residency, nullptr)), residency.resident < 0) Sleep(16), pool.next_frame();
    double textured = milliseconds_since(start);
    wait_for(pool, all);
    std::printf(R"({"load": %f, "memory": %f, "textured": %f, "rebuild": %f})", load, memory, textured, milliseconds_since(start));
}

int main(int, char **arguments) try {
    for (auto &entry : std::filesystem::directory_iterator(arguments[2])) paths.push_back(entry.path().string());
    HWND window = CreateWindowA("STATIC", "", WS_POPUP, 0, 0, 64, 64, 0, 0, 0, 0);
    must(Direct3DCreate9(D3D_SDK_VERSION)->CreateDevice(0, D3DDEVTYPE_HAL, window, D3DCREATE_HARDWARE_VERTEXPROCESSING | D3DCREATE_FPU_PRESERVE, &settings, &device));
    milliseconds_since(Clock::now());
    std::string way = arguments[1];
    way == "managed" || way == "origin" || way == "d3dx" ? measure_baseline(way) : measure_pool(way);
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
