# Makes the library collbench_NAME from the sources in its folders, less any that are named after
# EXCEPT. docs/architecture.md gives the direction of the dependencies.
function(add_module name folders)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "EXCEPT;PUBLIC;PRIVATE")
  add_library(collbench_${name} STATIC)
  foreach(folder IN LISTS folders)
    file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${folder}/*.cpp)
    list(REMOVE_ITEM sources ${arg_EXCEPT})
    target_sources(collbench_${name} PRIVATE ${sources})
  endforeach()
  target_include_directories(collbench_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(collbench_${name} PUBLIC ${arg_PUBLIC} PRIVATE fmt::fmt ${arg_PRIVATE})
endfunction()

foreach(folder base core runtime backends sources results tools app)
  add_subdirectory(${folder})
endforeach()
