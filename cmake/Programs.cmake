# Makes a link in `folder` for each of nccl-tests' names, to its program in `to_programs`, which is
# relative to that folder. The program sees by which name it was called.
function(link_nccl_tests_names folder to_programs)
  file(STRINGS ${PROJECT_SOURCE_DIR}/src/core/workload/collective.cpp lines
       REGEX "^ *\\.(nccl_tests_)?name = \"")
  file(MAKE_DIRECTORY ${folder})
  foreach(line IN LISTS lines)
    string(REGEX REPLACE ".*\"(.*)\".*" "\\1" name "${line}")
    if(line MATCHES nccl_tests_name)
      file(CREATE_LINK ${to_programs}/bench_${collective} ${folder}/${name} SYMBOLIC)
    endif()
    set(collective ${name})
  endforeach()
endfunction()

# Adds a program for each collective of the descriptor table, and those for links and steps, on the
# CUDA runtime or its double.
function(add_programs prefix platform)
  set(table ${PROJECT_SOURCE_DIR}/src/core/workload/collective.cpp)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${table})
  file(STRINGS ${table} lines REGEX "^ *\\.name = \"")
  foreach(line IN LISTS lines)
    string(REGEX REPLACE ".*\"(.*)\".*" "\\1" collective "${line}")
    add_executable(${prefix}${collective} ${PROJECT_SOURCE_DIR}/bench/collective.cpp)
    target_compile_definitions(${prefix}${collective} PRIVATE COLLBENCH_COLLECTIVE=${collective})
    target_link_libraries(${prefix}${collective} PRIVATE collbench_app ${platform})
  endforeach()
  foreach(program check links step)
    add_executable(${prefix}${program} ${PROJECT_SOURCE_DIR}/bench/${program}.cpp)
    target_link_libraries(${prefix}${program} PRIVATE collbench_app ${platform})
  endforeach()
endfunction()
