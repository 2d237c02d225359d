# CPack reads this once for each kind of package. The .deb leaves the copied libraries out.
if(CPACK_GENERATOR STREQUAL "DEB")
  list(TRANSFORM CPACK_INSTALL_CMAKE_PROJECTS REPLACE "^ALL$" programs)
endif()
