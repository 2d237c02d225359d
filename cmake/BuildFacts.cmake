# Adds the two generated functions of cli/version.hpp to a target.
function(add_build_facts target)
  set(facts ${CMAKE_CURRENT_BINARY_DIR}/build_facts.cpp)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/build_facts.cpp.in ${facts} @ONLY)

  set(fingerprint ${CMAKE_CURRENT_BINARY_DIR}/source_fingerprint.cpp)
  file(GLOB_RECURSE sources ${PROJECT_SOURCE_DIR}/include/*.hpp ${PROJECT_SOURCE_DIR}/src/*.cpp
                            ${PROJECT_SOURCE_DIR}/src/*.cu ${PROJECT_SOURCE_DIR}/src/*.css
                            ${PROJECT_SOURCE_DIR}/src/*.html ${PROJECT_SOURCE_DIR}/src/*.js)
  add_custom_command(OUTPUT ${fingerprint}
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=${fingerprint}
            -P ${PROJECT_SOURCE_DIR}/cmake/SourceFingerprint.cmake
    DEPENDS ${sources} VERBATIM)

  target_sources(${target} PRIVATE ${facts} ${fingerprint})
  set_source_files_properties(${facts} ${fingerprint} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
