// From a request and its inputs to the list of cases. The functions here throw InputError, and talk
// to no other rank.
#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "collbench/app/cases/inputs.hpp"
#include "collbench/core/plan/backend.hpp"
#include "collbench/core/tuning/library_search.hpp"

namespace collbench {

struct CaseList {
  std::vector<Case> cases;
  std::vector<std::string> notes;         // Includes those of the request and of its inputs.
  std::set<std::uint64_t> sizes_to_keep;  // For Workspace::keep. check_support fills it in.
};

// Every combination that the request asks for and its filter keeps, under unique names. A sweep
// ends at `most_sweep_bytes` if that comes before its own end. `controls` are needed only if the
// request forces the library.
CaseList select_cases(const Request& request, const Inputs& inputs,
                      const LibraryControls* controls = nullptr,
                      std::uint64_t most_sweep_bytes = UINT64_MAX);

// One collective on the layout of --sizes, or else on the usual size.
BatchCase lone_batch(const Request& request, CollectiveId collective, const char* usual_size);

// The transfer that bench_links times on every link.
CaseList transfer_case(const Request& request, std::shared_ptr<const Partition> pairs,
                       bool on_gpus);

// The operations' sizes, as --sizes takes them.
std::string sizes_text(const std::vector<Operation>& operations);

// Asks the back end about each case, and records the calls that it will use or a reason to skip it.
// It is an error if nothing is left of what the user asked for by name.
void check_support(CaseList& list, const Backend& backend, Progress& progress);

// What --tune-library tries: the values that are given, and on the other axes all that are offered.
LibrarySpace library_space(const SizesToTune& sizes, const Request& request, const Backend& backend,
                           std::vector<std::string>& notes);

// The rest are the parts of select_cases.
std::vector<Case> with_library_choices(const std::vector<Case>& cases, const Request& request,
                                       const LibraryControls& controls);
void require_few_enough_cases(double total);
CaseList batch_cases(const Request& request, const Inputs& inputs, std::uint64_t most_sweep_bytes);

// For a model, one case for each type, reduction, bucket size and batch.
CaseList step_cases(const Request& request, const Inputs& inputs);

// For a trace or a step file, one case for each strategy.
CaseList trace_cases(const Request& request, const Inputs& inputs);

// A layout for each distinct unit of the model.
std::vector<Layout> model_layouts(const Request& request, const Inputs& inputs, DType dtype);

// The types that were asked for, or else the model's own, which adds a note to the list.
std::vector<DType> dtypes_to_run(const Request& request, const Inputs& inputs, CaseList& list);

}  // namespace collbench
