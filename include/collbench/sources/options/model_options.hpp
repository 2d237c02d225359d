// The options that name a model or a trace, for every program that takes one.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "collbench/base/cli/option_parser.hpp"
#include "collbench/core/workload/layout.hpp"
#include "collbench/sources/models/sharding.hpp"
#include "collbench/sources/options/parallel_options.hpp"
#include "collbench/sources/traces/trace.hpp"

namespace collbench {

struct ModelOptions {
  std::string model;  // A preset or a path. Empty if none is given.
  std::optional<Scheme> scheme;
  ParallelOptions parallel;
  TraceSource trace;
};

std::vector<OptionSpec> model_options(ModelOptions& options);
OptionSpec step_option(TraceSource& source);
std::vector<OptionSpec> trace_options(ModelOptions& options);

// Throws InputError unless there is a model or a trace, without the other's options.
void require_model_or_trace(const std::set<std::string>& given, bool takes_traces);

// Every file that the model, the trace and the layouts may be read from.
std::vector<std::string> input_files(const ModelOptions& options,
                                     const std::vector<LayoutSpec>& layouts);

// Each fills in what the user left open, and adds a note that says so.
Scheme settle_scheme(const ModelOptions& options, Scheme usual, std::vector<std::string>& notes);
DType settle_dtype(const ModelOptions& options, const Model& model,
                   std::vector<std::string>& notes);

// Adds a note if the size is so small that it was probably meant as PyTorch's bucket_cap_mb.
void mind_bucket_unit(std::uint64_t bucket_bytes, std::vector<std::string>& notes);

}  // namespace collbench
