"""Loads an image into a software heap, and prints its first texel. Usage: first_texel.py LIBRARY IMAGE"""

import ctypes
import sys

FULL_DETAIL = ctypes.c_float(16384)
FORMAT_RGBA8 = 3


class LoadOptions(ctypes.Structure):
    """The leading fields of TexpoolLoadOptions. Those that are left out have their defaults."""

    _fields_ = (
        ("size", ctypes.c_uint32),
        ("flags", ctypes.c_uint32),
        ("owner", ctypes.c_uint64),
        ("width", ctypes.c_uint32),
        ("height", ctypes.c_uint32),
        ("size_cap", ctypes.c_uint32),
        ("format", ctypes.c_uint32),
    )


def main(library: str, image: str) -> None:
    texpool = ctypes.CDLL(library)
    texpool.texpool_last_error.restype = ctypes.c_char_p

    def check(status: int) -> None:
        if status != 0:
            sys.exit(texpool.texpool_last_error().decode())

    pool, texture, texels = ctypes.c_void_p(), ctypes.c_uint64(), ctypes.c_void_p()
    options = LoadOptions(size=ctypes.sizeof(LoadOptions), format=FORMAT_RGBA8)
    check(texpool.texpool_create(None, None, ctypes.byref(pool)))
    check(texpool.texpool_load(pool, image.encode(), ctypes.byref(options), ctypes.byref(texture)))
    check(texpool.texpool_wait(pool, texture, FULL_DETAIL))
    check(texpool.texpool_heap_texels(pool, texture, 0, 0, ctypes.byref(texels), None))
    print(*ctypes.string_at(texels, 4))
    check(texpool.texpool_destroy(pool))


if __name__ == "__main__":
    main(*sys.argv[1:])
