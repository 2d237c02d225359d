# `cmake --install` and CPack. The prefix can be moved: presets are compiled in, and the programs
# find their own libraries relative to themselves.

set(private_libraries ${CMAKE_INSTALL_LIBDIR}/collbench)
set(scripts_folder ${CMAKE_INSTALL_LIBEXECDIR}/collbench)

# MPI and the C++ library are the site's, and stay where the build found them.
get_directory_property(programs DIRECTORY bench BUILDSYSTEM_TARGETS)
list(FILTER programs INCLUDE REGEX "^(bench_.*|collbench)$")
set_property(TARGET ${programs} PROPERTY INSTALL_RPATH $ORIGIN/${to_libraries} ${CMAKE_INSTALL_RPATH})
set_property(TARGET ${programs} PROPERTY INSTALL_RPATH_USE_LINK_PATH ON)
# CMake would otherwise pad the build's search path with empty entries, which mean the working folder.
set_property(TARGET ${programs} PROPERTY BUILD_WITH_INSTALL_RPATH ON)
# The link path leaves out folders inside the project, such as a bundle that was unpacked there.
get_target_property(benchmark_file benchmark::benchmark LOCATION)
get_target_property(fmt_file fmt::fmt LOCATION)
foreach(file ${benchmark_file} ${fmt_file} ${MPI_CXX_LIBRARIES})
  cmake_path(IS_PREFIX CMAKE_SOURCE_DIR ${file} NORMALIZE in_source)
  cmake_path(IS_PREFIX CMAKE_BINARY_DIR ${file} NORMALIZE in_build)
  if(in_source OR in_build)
    cmake_path(GET file PARENT_PATH folder)
    set_property(TARGET ${programs} APPEND PROPERTY INSTALL_RPATH ${folder})
  endif()
endforeach()
install(TARGETS ${programs} COMPONENT programs)
install(TARGETS nccl-tuner-collbench DESTINATION ${private_libraries} COMPONENT programs)

# Compute nodes seldom have these two. The .deb depends on their packages instead.
foreach(library benchmark::benchmark fmt::fmt)
  get_target_property(type ${library} TYPE)
  if(type STREQUAL SHARED_LIBRARY)
    install(IMPORTED_RUNTIME_ARTIFACTS ${library} DESTINATION ${private_libraries} COMPONENT libraries)
  endif()
endforeach()

# scripts/lib/common.sh finds the programs through the link `programs`.
file(RELATIVE_PATH to_programs ${CMAKE_INSTALL_FULL_LIBEXECDIR}/collbench ${CMAKE_INSTALL_FULL_BINDIR})
file(RELATIVE_PATH to_scripts ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBEXECDIR}/collbench)
set(links ${PROJECT_BINARY_DIR}/links)
file(MAKE_DIRECTORY ${links})
file(CREATE_LINK ${to_programs} ${links}/programs SYMBOLIC)
install(FILES ${links}/programs DESTINATION ${scripts_folder} COMPONENT programs)
install(FILES scripts/lib/common.sh DESTINATION ${scripts_folder}/lib COMPONENT programs)
foreach(script model-table profile suite)
  file(CREATE_LINK ${to_scripts}/${script} ${links}/collbench-${script} SYMBOLIC)
  install(FILES ${links}/collbench-${script} TYPE BIN COMPONENT programs)
  install(PROGRAMS scripts/${script} DESTINATION ${scripts_folder} COMPONENT programs)
endforeach()

# Outside the path, so that they shadow a vendor's only on request.
link_nccl_tests_names(${links}/nccl-tests ../${to_programs})
install(DIRECTORY ${links}/nccl-tests DESTINATION ${scripts_folder} COMPONENT programs)

set(documents ${CMAKE_INSTALL_DATAROOTDIR}/doc/collbench)
install(FILES LICENSE README.md DESTINATION ${documents} COMPONENT programs)
install(DIRECTORY docs examples results DESTINATION ${documents} USE_SOURCE_PERMISSIONS
        COMPONENT programs)

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME collbench-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Benchmark of NCCL and MPI collectives over layouts of tensors")
set(CPACK_PACKAGE_DESCRIPTION "Times batches of collectives as a training job issues them.")
set(CPACK_PACKAGE_CONTACT "The collbench developers")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

# A .deb makes sense only where MPI is a package. Its library does not bring its launcher along.
file(REAL_PATH "${MPIEXEC_EXECUTABLE}" launcher)
execute_process(COMMAND dpkg-query --search ${launcher} OUTPUT_VARIABLE owner ERROR_QUIET)
if(owner MATCHES "^([^:]+):")
  list(APPEND CPACK_GENERATOR DEB)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS ${CMAKE_MATCH_1})
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_PROJECT_CONFIG_FILE ${PROJECT_SOURCE_DIR}/cmake/CPackDeb.cmake)
endif()
include(CPack)
