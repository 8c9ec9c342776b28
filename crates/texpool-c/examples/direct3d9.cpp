// An engine that keeps raw texture pointers, as RenderWare does, with its textures out of the managed pool.
//
// It draws a car, replaces its skin, loses and resets the device, and checks its back buffer at each step.
// Usage: direct3d9 CAR.txd SKIN.txd, whose textures named "body" are red and blue.
#include <d3d9.h>

#include <chrono>
#include <cstdio>
#include <unordered_map>

#include "texpool.hpp"

using texpool::check;

static void expect(bool holds, const char *what) {
    if (!holds) throw std::runtime_error(what);
}

// What the engine has for each texture.
struct Raster {
    IDirect3DBaseTexture9 *texture = nullptr;
    IDirect3DSurface9 *locked_surface = nullptr;
    TexpoolTexture pooled = 0;
};

static std::unordered_map<TexpoolTexture, Raster *> rasters;

static void on_change(void *, TexpoolTexture texture, void *, void *view) {
    auto found = rasters.find(texture);
    if (found == rasters.end()) return;
    found->second->texture = static_cast<IDirect3DBaseTexture9 *>(view);
    found->second->locked_surface = nullptr; // it was a level of the old texture
}

static void attach(TexpoolPool *pool, Raster &raster, TexpoolTexture texture) {
    raster.pooled = texture;
    rasters[texture] = &raster;
    on_change(nullptr, texture, nullptr, texpool_view(pool, texture));
}

// Runs after the engine's own loader. If it fails, the managed texture stays and draws as before.
static bool convert(TexpoolPool *pool, Raster &raster, const char *name, const TexpoolLoadOptions *options) {
    TexpoolTexture texture;
    if (texpool_d3d9_adopt(pool, raster.texture, name, nullptr, options, &texture) != TEXPOOL_OK) return false;
    raster.texture->Release();
    attach(pool, raster, texture);
    return true;
}

// Runs before the engine's own destructor, which would recycle the texture as a managed one.
static void detach(Raster &raster) {
    if (rasters.erase(raster.pooled)) raster = Raster();
}

// Stands in for the engine's SetTexture, and returns the shader that a script has attached, or 0.
static uint64_t set_texture(TexpoolPool *pool, IDirect3DDevice9 *device, IDirect3DBaseTexture9 *view) {
    device->SetTexture(0, view);
    TexpoolTexture texture = 0;
    uint64_t shader = 0;
    size_t count;
    if (texpool_request_at(pool, view) && texpool_textures_at(pool, view, &texture, 1, &count) == TEXPOOL_OK)
        texpool_matches(pool, texture, 0, 0, &shader, 1, &count);
    return shader;
}

struct Screen {
    HWND window = CreateWindowA("STATIC", "texpool", WS_POPUP | WS_VISIBLE, 0, 0, 64, 64, 0, 0, 0, 0);
    D3DPRESENT_PARAMETERS settings = {};
    IDirect3DDevice9 *device = nullptr;

    Screen() {
        IDirect3D9 *direct3d = Direct3DCreate9(D3D_SDK_VERSION);
        D3DDISPLAYMODE mode;
        expect(direct3d && SUCCEEDED(direct3d->GetAdapterDisplayMode(0, &mode)), "there is no Direct3D 9");
        settings.BackBufferWidth = mode.Width;
        settings.BackBufferHeight = mode.Height;
        settings.BackBufferFormat = D3DFMT_X8R8G8B8;
        settings.SwapEffect = D3DSWAPEFFECT_DISCARD;
        settings.Flags = D3DPRESENTFLAG_LOCKABLE_BACKBUFFER;
        direct3d->CreateDevice(0, D3DDEVTYPE_HAL, window, D3DCREATE_HARDWARE_VERTEXPROCESSING, &settings, &device);
        direct3d->Release();
        expect(device, "there is no device");
    }

    ~Screen() { device->Release(); }

    // Draws the bound texture, and returns the colour in the middle of it.
    D3DCOLOR draw() {
        const float corners[4][6] = {{0, 0, 0, 1, 0, 0}, {512, 0, 0, 1, 1, 0}, {0, 512, 0, 1, 0, 1}, {512, 512, 0, 1, 1, 1}};
        device->SetFVF(D3DFVF_XYZRHW | D3DFVF_TEX1);
        device->BeginScene();
        device->DrawPrimitiveUP(D3DPT_TRIANGLESTRIP, 2, corners, sizeof corners[0]);
        device->EndScene();
        IDirect3DSurface9 *back_buffer;
        D3DLOCKED_RECT locked;
        const RECT middle = {256, 256, 257, 257};
        device->GetRenderTarget(0, &back_buffer);
        expect(SUCCEEDED(back_buffer->LockRect(&locked, &middle, D3DLOCK_READONLY)), "the back buffer is not readable");
        D3DCOLOR colour = *static_cast<D3DCOLOR *>(locked.pBits) & 0xFFFFFF;
        back_buffer->UnlockRect();
        back_buffer->Release();
        device->Present(nullptr, nullptr, nullptr, nullptr);
        return colour;
    }

    // What the engine's own loader makes.
    IDirect3DBaseTexture9 *managed_texture(D3DCOLOR colour) {
        IDirect3DTexture9 *texture;
        D3DLOCKED_RECT locked;
        device->CreateTexture(512, 512, 1, 0, D3DFMT_X8R8G8B8, D3DPOOL_MANAGED, &texture, nullptr);
        texture->LockRect(0, &locked, nullptr, 0);
        for (int index = 0; index < 512 * 512; index++)
            static_cast<D3DCOLOR *>(locked.pBits)[index / 512 * locked.Pitch / 4 + index % 512] = colour;
        texture->UnlockRect(0);
        return texture;
    }
};

// Returns false if the pool ran out of its 50 ms for bringing the smallest mips back.
static bool alt_tab(TexpoolPool *pool, Screen &screen) {
    SendMessageA(screen.window, WM_ACTIVATEAPP, FALSE, 0);
    expect(screen.device->TestCooperativeLevel() == D3DERR_DEVICELOST, "the device was not lost");
    check(texpool_device_lost(pool));
    check(texpool_next_frame(pool));

    ShowWindow(screen.window, SW_RESTORE);
    SendMessageA(screen.window, WM_ACTIVATEAPP, TRUE, 0);
    expect(SUCCEEDED(screen.device->Reset(&screen.settings)), "the device was not reset");
    auto started = std::chrono::steady_clock::now();
    check(texpool_device_reset(pool, nullptr));
    return std::chrono::steady_clock::now() - started < std::chrono::milliseconds(50);
}

static void run(const char *car_path, const char *skin_path) {
    Screen screen;
    auto device = texpool::defaults<TexpoolDevice>();
    device.direct3d9 = screen.device;
    auto config = texpool::defaults<TexpoolConfig>();
    config.flags = TEXPOOL_CONFIG_BY_POINTER;
    config.on_change = on_change;
    texpool::Pool pool(&device, &config);

    // Draws frames until the raster is sharp and has that colour and shader.
    auto show = [&](const Raster &raster, D3DCOLOR colour, uint64_t shader, const char *what) {
        auto residency = texpool::defaults<TexpoolResidency>();
        for (int frame = 0;; frame++) {
            expect(frame < 2000, what);
            bool is_right = set_texture(pool.get(), screen.device, raster.texture) == shader;
            is_right &= screen.draw() == colour;
            check(texpool_residency(pool.get(), raster.pooled, &residency, nullptr));
            pool.next_frame();
            if (is_right && residency.resident == 0) break;
        }
        std::printf("%s: %06lx\n", what, colour);
    };

    texpool::Dictionary car = pool.open(car_path);
    Raster body, decal;
    attach(pool.get(), body, pool.find(car, "body"));
    show(body, 0xFF0000, 0, "the car");
    {
        texpool::Owner script = pool.new_owner();
        auto options = texpool::defaults<TexpoolLoadOptions>();
        options.owner = script.get();
        texpool::Dictionary skin = pool.open(skin_path, &options);
        texpool::Layer layer = pool.replace(texpool::subject(car), texpool::subject(skin));
        texpool::Rule chrome = pool.add_rule(7, "bod*");
        show(body, 0x0000FF, 7, "its new skin");

        decal.texture = screen.managed_texture(0x00FF00);
        expect(convert(pool.get(), decal, "decal", &options), texpool_last_error());
        show(decal, 0x00FF00, 0, "an adopted texture");

        for (int tries = 1; !alt_tab(pool.get(), screen); tries++) expect(tries < 20, "no reset was in time");
        set_texture(pool.get(), screen.device, body.texture);
        expect(screen.draw() == 0x0000FF, "the first frame after the reset is not textured");
        show(body, 0x0000FF, 7, "the skin after a reset");
        show(decal, 0x00FF00, 0, "the adopted texture after a reset");
        detach(decal);
    }
    show(body, 0xFF0000, 0, "the car after the script has stopped");
    screen.device->SetTexture(0, nullptr);
    detach(body);
}

int main(int count, char **arguments) try {
    expect(count == 3, "usage: direct3d9 CAR.txd SKIN.txd");
    run(arguments[1], arguments[2]);
} catch (const std::exception &error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
}
