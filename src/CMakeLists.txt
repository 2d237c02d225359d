# One library a module. docs/architecture.md has the direction of the dependencies.
function(add_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PUBLIC;PRIVATE")
  list(TRANSFORM arg_SOURCES PREPEND ${name}/)
  add_library(collbench_${name} STATIC ${arg_SOURCES})
  target_include_directories(collbench_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(collbench_${name} PUBLIC ${arg_PUBLIC} PRIVATE fmt::fmt ${arg_PRIVATE})
endfunction()

add_module(workload
  SOURCES collective.cpp dtype.cpp layout.cpp pairing.cpp partition.cpp pattern.cpp reduction.cpp
          sizes.cpp sweep.cpp text.cpp training_step.cpp workload.cpp)

add_module(inputs
  SOURCES file_kinds.cpp file_text.cpp input_stream.cpp json_layouts.cpp json_scan.cpp json_tree.cpp
          layout_file.cpp rows.cpp size_field.cpp text_layouts.cpp
  PUBLIC collbench_workload
  PRIVATE Iconv::Iconv nlohmann_json::nlohmann_json ZLIB::ZLIB)

add_module(models
  SOURCES config.cpp framework_steps.cpp model.cpp model_json.cpp model_source.cpp presets.cpp
          safetensors.cpp sharding.cpp tensor_columns.cpp tensor_table.cpp transformers.cpp
  PUBLIC collbench_inputs)

add_module(traces
  SOURCES calls.cpp flight_recorder.cpp nccl_log.cpp profiler.cpp profiler_event.cpp replay.cpp
          trace.cpp
  PUBLIC collbench_inputs)

add_module(cli
  SOURCES console.cpp help.cpp model_options.cpp option_parser.cpp values.cpp version.cpp
  PUBLIC collbench_models collbench_traces
  PRIVATE CLI11::CLI11)
add_build_facts(collbench_cli)

if(COLLBENCH_NVTX_INCLUDE_DIR)
  add_module(timeline SOURCES nvtx_timeline.cpp PRIVATE ${CMAKE_DL_LIBS})
  target_include_directories(collbench_timeline SYSTEM PRIVATE ${COLLBENCH_NVTX_INCLUDE_DIR})
else()
  add_module(timeline SOURCES no_timeline.cpp)
endif()

add_module(plan
  SOURCES placer.cpp plan.cpp plan_text.cpp search_space.cpp step_plan.cpp storage.cpp units.cpp
  PUBLIC collbench_workload collbench_timeline)

add_module(results
  SOURCES case_id.cpp columns.cpp derived_json.cpp doubts.cpp google_benchmark.cpp
          json_parts.cpp json_text.cpp link_map.cpp link_table.cpp
          metrics.cpp model_totals.cpp nccl_tests_json.cpp nccl_tests_table.cpp output_file.cpp
          overlap.cpp ranking.cpp ranking_text.cpp result_json.cpp rows.cpp statistics.cpp
          step_breakdown.cpp stragglers.cpp table.cpp tuning_variables.cpp
  PUBLIC collbench_workload
  PRIVATE benchmark::benchmark nlohmann_json::nlohmann_json)

add_module(logs
  SOURCES import.cpp inference.cpp log_file.cpp log_line.cpp log_table.cpp logged_cases.cpp
          nccl_tests_log.cpp nccl_tests_row.cpp osu_log.cpp
  PUBLIC collbench_inputs collbench_results)

add_module(analysis
  SOURCES case_name.cpp case_reader.cpp change.cpp compare.cpp compare_json.cpp compare_text.cpp
          curve.cpp environment.cpp prediction.cpp predictor.cpp result_field.cpp run_set.cpp
          saved_run.cpp scaling.cpp student.cpp
  PUBLIC collbench_inputs collbench_results
  PRIVATE nlohmann_json::nlohmann_json Threads::Threads)

add_module(report
  SOURCES axis.cpp bar_chart.cpp best_findings.cpp changes_section.cpp contests.cpp findings.cpp
          findings_section.cpp heat_map.cpp heat_sections.cpp html.cpp labels.cpp line_chart.cpp
          page.cpp size_section.cpp slow_findings.cpp spread_section.cpp steps_section.cpp
          strategies_section.cpp style.cpp table_sections.cpp
  PUBLIC collbench_analysis)

add_module(offline
  SOURCES compare_command.cpp import_command.cpp layout_command.cpp main.cpp model_request.cpp
          ops_command.cpp predict_command.cpp report_command.cpp shared_options.cpp
  PUBLIC collbench_cli collbench_logs collbench_report)

add_module(world
  SOURCES cgroup.cpp common_clock.cpp communicator.cpp cores.cpp group.cpp last_resort.cpp
          launcher.cpp peers.cpp proc.cpp pulse.cpp side_channel.cpp signals.cpp stall.cpp
          watchdog.cpp world.cpp
  PUBLIC collbench_workload MPI::MPI_CXX Threads::Threads)

add_module(mpi
  SOURCES backend.cpp calls.cpp executable.cpp half_portable.cpp half_x86.cpp host_arithmetic.cpp
          host_conversion.cpp host_copy.cpp host_data.cpp host_memory.cpp host_script.cpp lane.cpp
          mpich_workaround.cpp steady_state.cpp types.cpp
  PUBLIC collbench_plan collbench_world)

# collbench_nccl calls CUDA and the kernels but does not link them. An executable adds
# collbench_cuda, or the test double.
if(COLLBENCH_HAS_NCCL)
  add_module(nccl
    SOURCES arena.cpp backend.cpp calls.cpp compute_lane.cpp context.cpp cublas.cpp
            cuda_handles.cpp device_copies.cpp device_data.cpp device_script.cpp executable.cpp
            gpu_assignment.cpp gpu_survey.cpp lane.cpp library.cpp locality.cpp registration.cpp
            shared_library.cpp support.cpp variables.cpp
    PUBLIC collbench_plan collbench_world
    PRIVATE ${CMAKE_DL_LIBS} ${HWLOC_LIBRARY})
  target_include_directories(collbench_nccl SYSTEM PRIVATE ${HWLOC_INCLUDE_DIR})
  # A copy, since its folder may be /usr/include, whose other headers would shadow a conda compiler's.
  configure_file(${NCCL_INCLUDE_DIR}/nccl.h nccl_header/nccl.h COPYONLY)
  add_library(collbench_gpu_headers INTERFACE)
  target_include_directories(collbench_gpu_headers SYSTEM INTERFACE
    ${CMAKE_CURRENT_BINARY_DIR}/nccl_header ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(collbench_nccl PRIVATE collbench_gpu_headers)

  add_library(collbench_cuda OBJECT nccl/copy_kernel.cu nccl/kernels.cu nccl/platform.cpp)
  target_include_directories(collbench_cuda PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(collbench_cuda PUBLIC collbench_nccl CUDA::cudart_static)
  target_compile_definitions(collbench_cuda PRIVATE
    COLLBENCH_NCCL_LIBRARY="$<$<BOOL:${NCCL_LIBRARY}>:${NCCL_LIBRARY}>")
  if(CUDA_cublas_LIBRARY)
    target_compile_definitions(collbench_cuda PRIVATE
      COLLBENCH_CUBLAS_LIBRARY="${CUDA_cublas_LIBRARY}")
  endif()
  if(COLLBENCH_WERROR)
    target_compile_options(collbench_cuda PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>)
  endif()
else()
  add_module(nccl SOURCES gpu_assignment.cpp no_backend.cpp PUBLIC collbench_plan collbench_world)
  add_library(collbench_cuda INTERFACE)
endif()

add_module(measure
  SOURCES across_ranks.cpp arrival_log.cpp case.cpp comparison.cpp entrant.cpp link_round.cpp
          loaded_case.cpp loop.cpp memory_budget.cpp overlap.cpp probes.cpp runner.cpp search.cpp
          step_check.cpp stopping.cpp validator.cpp workspace.cpp
  PUBLIC collbench_plan collbench_results collbench_world)

add_module(app
  SOURCES backend_choice.cpp cases.cpp collective_job.cpp command_line.cpp dry_run.cpp
          empty_result.cpp job.cpp link_options.cpp links_job.cpp model_layouts.cpp
          nccl_tests_options.cpp option_rules.cpp option_table.cpp option_values.cpp own_launch.cpp
          report.cpp request.cpp run_info.cpp run_order.cpp screening.cpp setup_doubts.cpp
          shared_inputs.cpp step_cases.cpp step_options.cpp strategy_options.cpp
  PUBLIC collbench_cli collbench_measure collbench_mpi collbench_nccl)
