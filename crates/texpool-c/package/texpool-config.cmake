# Defines texpool::texpool, the shared library, and texpool::static.
get_filename_component(_texpool_root "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
if(TARGET texpool::texpool)
  return()
endif()

add_library(texpool::texpool SHARED IMPORTED)
if(WIN32)
  set_target_properties(texpool::texpool PROPERTIES
    IMPORTED_LOCATION "${_texpool_root}/bin/texpool.dll" IMPORTED_IMPLIB "${_texpool_root}/lib/texpool.lib")
else()
  set_target_properties(texpool::texpool PROPERTIES
    IMPORTED_LOCATION "${_texpool_root}/lib/libtexpool.so" IMPORTED_NO_SONAME TRUE)
endif()
target_include_directories(texpool::texpool INTERFACE "${_texpool_root}/include")

# It is built for GCC's runtime.
if(NOT MSVC)
  add_library(texpool::static STATIC IMPORTED)
  set_target_properties(texpool::static PROPERTIES IMPORTED_LOCATION "${_texpool_root}/lib/libtexpool.a")
  target_include_directories(texpool::static INTERFACE "${_texpool_root}/include")
  target_link_libraries(texpool::static INTERFACE @SYSTEM_LIBRARIES@)
endif()
