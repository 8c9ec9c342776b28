/* Ends an example at its first failure. */
#include <stdio.h>
#include <stdlib.h>

#include "texpool.h"

#define EXPECT(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s; %s\n", __LINE__, #condition, texpool_last_error()), exit(1)))
#define CHECK(call) EXPECT((call) == TEXPOOL_OK)
