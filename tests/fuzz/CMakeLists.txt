# Each test makes a short, seeded run from its inputs in seeds/. It does not learn from the operands
# of comparisons, since those include addresses and would make every run differ despite the seed.
foreach(target layout_file model result sizes trace tuner_table)
  add_executable(fuzz_${target} ${target}.cpp)
  target_link_libraries(fuzz_${target} PRIVATE collbench_app collbench_cuda collbench_commands)
  target_link_options(fuzz_${target} PRIVATE -fsanitize=fuzzer)
  set(corpus ${CMAKE_CURRENT_BINARY_DIR}/${target})
  file(MAKE_DIRECTORY ${corpus})
  add_test(NAME fuzz.${target}
           COMMAND fuzz_${target} -seed=1 -runs=5000 -use_cmp=0 -use_memmem=0 -reload=0
                   -dict=${CMAKE_CURRENT_SOURCE_DIR}/words.dict ${corpus}
                   ${CMAKE_CURRENT_SOURCE_DIR}/seeds/${target})
endforeach()

foreach(module base workload files layouts models traces steps logs analysis diagnosis tuner)
  target_compile_options(collbench_${module} PRIVATE -O1 -fsanitize=fuzzer-no-link)
endforeach()
