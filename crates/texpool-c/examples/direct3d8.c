/* A Direct3D 8 device as a back end. Four loads of two files, as 64x64 X1R5G5B5, give two textures.
 * Usage: direct3d8 FIRST.bmp SECOND.bmp, which are red and blue. */
#define COBJMACROS
#include <d3d8.h>

#include "check.h"

static IDirect3DDevice8 *device;
static int textures_of_64;

static D3DFORMAT format_of(const TexpoolShape *shape) {
    return shape->format == TEXPOOL_FORMAT_X1R5G5B5 ? D3DFMT_X1R5G5B5 : D3DFMT_A8R8G8B8;
}

static TexpoolStatus status_of(HRESULT result) {
    return SUCCEEDED(result)                   ? TEXPOOL_OK
           : result == D3DERR_OUTOFVIDEOMEMORY ? TEXPOOL_ERROR_OUT_OF_MEMORY
           : result == D3DERR_DEVICELOST       ? TEXPOOL_ERROR_DEVICE_LOST
                                               : TEXPOOL_ERROR_SYSTEM;
}

static bool takes(void *user, const TexpoolShape *shape) {
    bool is_known = shape->format == TEXPOOL_FORMAT_X1R5G5B5 || shape->format == TEXPOOL_FORMAT_RGBA8;
    return is_known && shape->kind == TEXPOOL_KIND_FLAT && shape->width <= 2048 && shape->height <= 2048;
}

static TexpoolStatus create(void *user, const TexpoolShape *shape, void **view) {
    textures_of_64 += shape->width == 64;
    return status_of(IDirect3DDevice8_CreateTexture(device, shape->width, shape->height, shape->levels, 0,
                                                    format_of(shape), D3DPOOL_DEFAULT, (IDirect3DTexture8 **)view));
}

static TexpoolStatus upload(void *user, void *view, const TexpoolShape *shape, const TexpoolBand *band, const void *bytes) {
    IDirect3DSurface8 *scratch, *level;
    D3DLOCKED_RECT locked;
    HRESULT result = IDirect3DDevice8_CreateImageSurface(device, band->width, band->height, format_of(shape), &scratch);
    if (FAILED(result)) return status_of(result);
    IDirect3DSurface8_LockRect(scratch, &locked, NULL, 0);
    for (uint32_t row = 0; row < band->rows; row++) {
        const BYTE *from = (const BYTE *)bytes + row * band->row_bytes;
        BYTE *to = (BYTE *)locked.pBits + row * locked.Pitch;
        for (uint32_t index = 0; index < band->row_bytes; index++) {
            /* Direct3D has blue first. */
            bool is_swapped = shape->format == TEXPOOL_FORMAT_RGBA8 && index % 2 == 0;
            to[index] = from[is_swapped ? index ^ 2 : index];
        }
    }
    IDirect3DSurface8_UnlockRect(scratch);
    IDirect3DTexture8_GetSurfaceLevel((IDirect3DTexture8 *)view, band->level, &level);
    const RECT all = {0, 0, band->width, band->height};
    const POINT corner = {0, band->top};
    result = IDirect3DDevice8_CopyRects(device, scratch, &all, 1, level, &corner);
    IDirect3DSurface8_Release(level);
    IDirect3DSurface8_Release(scratch);
    return status_of(result);
}

static void destroy(void *user, void *view) {
    IDirect3DTexture8_Release((IDirect3DTexture8 *)view);
}

static D3DCOLOR draw(void *view) {
    const float corners[4][6] = {{0, 0, 0, 1, 0, 0}, {64, 0, 0, 1, 1, 0}, {0, 64, 0, 1, 0, 1}, {64, 64, 0, 1, 1, 1}};
    const RECT middle = {32, 32, 33, 33};
    IDirect3DSurface8 *back_buffer;
    D3DLOCKED_RECT locked;
    IDirect3DDevice8_SetTexture(device, 0, view);
    IDirect3DDevice8_SetVertexShader(device, D3DFVF_XYZRHW | D3DFVF_TEX1);
    IDirect3DDevice8_BeginScene(device);
    IDirect3DDevice8_DrawPrimitiveUP(device, D3DPT_TRIANGLESTRIP, 2, corners, sizeof corners[0]);
    IDirect3DDevice8_EndScene(device);
    IDirect3DDevice8_GetRenderTarget(device, &back_buffer);
    EXPECT(SUCCEEDED(IDirect3DSurface8_LockRect(back_buffer, &locked, &middle, D3DLOCK_READONLY)));
    D3DCOLOR colour = *(D3DCOLOR *)locked.pBits & 0xFFFFFF;
    IDirect3DSurface8_UnlockRect(back_buffer);
    IDirect3DSurface8_Release(back_buffer);
    return colour;
}

int main(int count, char **arguments) {
    EXPECT(count == 3);
    D3DPRESENT_PARAMETERS settings = {64, 64, D3DFMT_X8R8G8B8, .SwapEffect = D3DSWAPEFFECT_COPY, .Windowed = TRUE,
                                      .Flags = D3DPRESENTFLAG_LOCKABLE_BACKBUFFER};
    HWND window = CreateWindowA("STATIC", "texpool", WS_POPUP, 0, 0, 64, 64, 0, 0, 0, 0);
    IDirect3D8 *direct3d = Direct3DCreate8(D3D_SDK_VERSION);
    EXPECT(direct3d && SUCCEEDED(IDirect3D8_CreateDevice(direct3d, 0, D3DDEVTYPE_HAL, window,
                                                         D3DCREATE_HARDWARE_VERTEXPROCESSING, &settings, &device)));

    TexpoolCallbacks callbacks = {sizeof callbacks, .takes = takes, .create = create, .upload = upload, .destroy = destroy};
    TexpoolPool *pool;
    CHECK(texpool_create(&(TexpoolDevice){sizeof(TexpoolDevice), .callbacks = &callbacks}, NULL, &pool));

    TexpoolLoadOptions options = {sizeof options, .width = 64, .height = 64, .format = TEXPOOL_FORMAT_X1R5G5B5};
    TexpoolTexture loads[4];
    for (int index = 0; index < 4; index++) {
        CHECK(texpool_load(pool, arguments[1 + index / 2], &options, &loads[index]));
        CHECK(texpool_wait(pool, loads[index], TEXPOOL_FULL_DETAIL));
        void *view = texpool_select(pool, loads[index], 64);
        D3DSURFACE_DESC level;
        IDirect3DTexture8_GetLevelDesc((IDirect3DTexture8 *)view, 0, &level);
        EXPECT(level.Width == 64 && level.Height == 64 && level.Format == D3DFMT_X1R5G5B5);
        EXPECT(draw(view) == (index < 2 ? 0xFF0000 : 0x0000FF));
        CHECK(texpool_next_frame(pool));
    }
    EXPECT(loads[0] == loads[1] && loads[2] == loads[3] && loads[0] != loads[2]);
    printf("4 loads gave %d textures\n", textures_of_64);
    return texpool_destroy(pool);
}
