/* OpenGL ES 3 as a back end, without a window. It streams an image in, and prints the colour of its middle.
 * Usage: opengl IMAGE */
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl3.h>

#include "check.h"

static GLuint name_of(void *view) {
    return (GLuint)(uintptr_t)view;
}

static bool takes(void *user, const TexpoolShape *shape) {
    /* The least that every ES 3 device has. All else is decoded to this format. */
    return shape->format == TEXPOOL_FORMAT_RGBA8 && shape->kind == TEXPOOL_KIND_FLAT && shape->width <= 2048 &&
           shape->height <= 2048;
}

static TexpoolStatus create(void *user, const TexpoolShape *shape, void **view) {
    GLuint name;
    glGenTextures(1, &name);
    glBindTexture(GL_TEXTURE_2D, name);
    glTexStorage2D(GL_TEXTURE_2D, shape->levels, shape->is_linear ? GL_RGBA8 : GL_SRGB8_ALPHA8, shape->width, shape->height);
    if (glGetError() == GL_OUT_OF_MEMORY) {
        glDeleteTextures(1, &name);
        return TEXPOOL_ERROR_OUT_OF_MEMORY;
    }
    *view = (void *)(uintptr_t)name;
    return TEXPOOL_OK;
}

static TexpoolStatus upload(void *user, void *view, const TexpoolShape *shape, const TexpoolBand *band, const void *bytes) {
    glBindTexture(GL_TEXTURE_2D, name_of(view));
    glTexSubImage2D(GL_TEXTURE_2D, band->level, 0, band->top, band->width, band->height, GL_RGBA, GL_UNSIGNED_BYTE, bytes);
    return TEXPOOL_OK;
}

static void destroy(void *user, void *view) {
    glDeleteTextures(1, &(GLuint){name_of(view)});
}

int main(int count, char **arguments) {
    EXPECT(count == 2);
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, EGL_DEFAULT_DISPLAY, NULL);
    EXPECT(eglInitialize(display, NULL, NULL));
    EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, (EGLint[]){EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE});
    EXPECT(eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context));

    TexpoolCallbacks callbacks = {sizeof callbacks, .takes = takes, .create = create, .upload = upload, .destroy = destroy};
    TexpoolDevice device = {sizeof device, .callbacks = &callbacks};
    TexpoolConfig config = {sizeof config, .budget = 64 << 20};
    TexpoolPool *pool;
    TexpoolTexture image;
    TexpoolStats stats = {sizeof stats};
    CHECK(texpool_create(&device, &config, &pool));
    CHECK(texpool_load(pool, arguments[1], NULL, &image)); /* reads a header, returns at once */
    do {
        glBindTexture(GL_TEXTURE_2D, name_of(texpool_select(pool, image, TEXPOOL_FULL_DETAIL)));
        CHECK(texpool_next_frame(pool)); /* uploads and swaps happen here, between frames */
        CHECK(texpool_stats(pool, &stats));
    } while (stats.streaming > 0);

    TexpoolShape shape = {sizeof shape};
    GLuint framebuffer;
    GLubyte texel[4];
    CHECK(texpool_residency(pool, image, NULL, &shape));
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, name_of(texpool_view(pool, image)), 0);
    glReadPixels(shape.width / 2, shape.height / 2, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, texel);
    EXPECT(glGetError() == GL_NO_ERROR);
    printf("%ux%u, %u levels, middle %d %d %d\n", shape.width, shape.height, shape.levels, texel[0], texel[1], texel[2]);
    return texpool_destroy(pool);
}
