# Finds hwloc, which has no CMake package, and makes the target hwloc::hwloc.
find_path(HWLOC_INCLUDE_DIR hwloc.h)
find_library(HWLOC_LIBRARY hwloc)
if(NOT HWLOC_INCLUDE_DIR OR NOT HWLOC_LIBRARY)
  message(FATAL_ERROR "collbench: needs hwloc 2.1 or newer; run scripts/setup, or add its folder to "
                      "CMAKE_PREFIX_PATH")
endif()
add_library(hwloc::hwloc UNKNOWN IMPORTED)
set_target_properties(hwloc::hwloc PROPERTIES IMPORTED_LOCATION ${HWLOC_LIBRARY}
                                              INTERFACE_INCLUDE_DIRECTORIES ${HWLOC_INCLUDE_DIR})
