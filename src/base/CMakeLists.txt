add_module(base .)
target_include_directories(collbench_base SYSTEM PUBLIC ${RAPIDJSON_INCLUDE_DIR})

add_module(cli cli PUBLIC collbench_base PRIVATE CLI11::CLI11)
add_build_facts(collbench_cli)
